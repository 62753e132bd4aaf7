"""The text of each keyword that several methods share, in the order that `help()` lists them.

A class documents its own keywords under "Parameters" in its docstring, and may restate one of these there.
"""

SHARED_KEYWORDS = {
    "max_markers": "The most markers that the model may have. A categorical column counts as one.",
    "assays": "A dict of names and the columns that are bought together. Each counts as one marker, and its columns "
    "enter together. An assay of one categorical column groups its levels.",
    "penalty": '`"lasso"`, `"elastic_net"`, `"ridge"`, `"scad"` or `"mcp"`.',
    "lam": (
        "The penalty's strength λ on standardised columns: None for an automatic path, a list to tune over, or a "
        "number for that one fit."
    ),
    "l1_ratio": (
        "The share α of the penalty that is sparse; the rest is a ridge. None is 0.5 for the elastic net, and 1 for "
        "SCAD and MCP. A list is tuned."
    ),
    "concavity": (
        "Lower values shrink large coefficients less. Above 2 for SCAD, where None is 3.7; above 1 for MCP, where "
        "None is 3."
    ),
    "positive": (
        "The label of a case. None is 1 or True, or else the label that sorts last; other labels need it with any "
        "keyword that depends on which class is the case."
    ),
    "cutoff": 'For two classes: a probability, or `"youden"` for the best on the training rows.',
    "min_specificity": (
        "A floor on the specificity of new rows, such as 0.99. The cut-off then comes from the folds' held-out scores."
    ),
    "min_sensitivity": "A floor on their sensitivity. With both floors, `model_` gives each row's `zone`.",
    "confidence": "The chance that each floor holds, such as 0.95. With None they hold on average.",
    "ties": 'How tied event times enter the partial likelihood: `"efron"` or `"breslow"`.',
    "transform": (
        'Which markers enter as logarithms: `"auto"` for those that it makes less skewed, `"log"`, `"none"`, or a '
        "dict of these by name."
    ),
    "penalty_factor": (
        "A multiplier of λ for each column, as a list or a dict by name: 0 forces it in, and infinity leaves it out."
    ),
    "standardize": "False penalises coefficients per unit, and not per standard deviation.",
    "fit_intercept": "Whether the model has an unpenalised constant.",
    "grouped": "With more than two classes, keeps or drops each marker for all classes together.",
    "cv": "A number of folds, a splitter, index pairs or fold labels. None is the method's own number of folds.",
    "cv_repeats": "How many times random folds are drawn. None is once.",
    "scoring": (
        'A held-out measure, such as `"auc"` or `"deviance"`, or a list: the first chooses, and all are reported. '
        "None is the method's own."
    ),
    "select": (
        '`"best"`, `"1se"`, or the number of standard errors within which the sparsest fit is taken. None is '
        '`"best"`, or 0.25 for the Youden panel.'
    ),
    "missing": 'For missing values: `"error"`, `"drop"` their rows, or `"impute"` inside each fold.',
    "missing_values": "Further numbers and words that mean missing, such as −999. An empty list says there are none.",
    "below_limit": (
        'What stands for a result such as `<0.05`: `"half"`, `"limit"`, `"zero"`, `"sqrt2"`, or a share of the '
        "limit. None refuses it."
    ),
    "above_limit": 'What stands for a result such as `>1200`: `"limit"`, or a multiple of it. None refuses it.',
    "trust": (
        "Names of true markers that look like the outcome or an identifier, or as if they held a code; True for all."
    ),
    "n_lam": "The length of an automatic path. None is the method's own.",
    "lam_min_ratio": "The end of an automatic path, as a share of its start. None is the method's own.",
    "train_scores": "Also measures each fold's training rows.",
    "keep_predictions": "Keeps the held-out predictions in `cv_predictions_`.",
    "tol": "The optimality residual along a path, as a share of the null fit's gradient. None is the method's own.",
    "max_iter": "The most steps at one λ. None is 1000.",
    "random_state": "The seed. One seed gives the same bits on any number of threads.",
    "n_jobs": "The number of threads. None is every core.",
    "progress": "Whether to show a progress bar. None shows one on a terminal.",
}
