"""The classifiers and the regressor as scikit-learn estimators. It needs the `sklearn` extra."""

from streamdens.integrations.sklearn.estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]
