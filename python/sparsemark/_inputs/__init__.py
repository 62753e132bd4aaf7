"""Users' tables, outcomes and labels, checked and turned into arrays."""
