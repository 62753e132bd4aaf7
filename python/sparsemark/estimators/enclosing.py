"""The pipeline steps that feed a fit, which its model lacks."""

import inspect

from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline


def steps_that_feed_this_fit(*, has_names: bool) -> list[str]:
    """The steps of any pipelines being fitted, without which a model of their last step is another rule.

    A pipeline tells its last step nothing, so it is looked for among the callers. Steps that only select
    columns do not count while the columns keep their names.
    """
    steps: dict[str, None] = {}
    frame = inspect.currentframe()
    while frame is not None:
        pipeline = frame.f_locals.get("self") if frame.f_code.co_name == "fit" else None
        for name, step in pipeline.steps[:-1] if isinstance(pipeline, Pipeline) else ():
            if hasattr(step, "transform") and not (has_names and isinstance(step, SelectorMixin)):
                steps[name] = None
        frame = frame.f_back
    return list(steps)
