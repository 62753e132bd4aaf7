"""scikit-learn estimators. Each turns its keywords into the settings of one method of the crate."""
