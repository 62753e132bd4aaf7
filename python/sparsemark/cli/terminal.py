"""Users' text on a terminal, which would obey any control codes in it."""

import re

import click


def inert(text: object) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def one_line(text: object) -> str:
    return " ".join(inert(text).split())


def say(text: object) -> None:
    click.echo(inert(text))
