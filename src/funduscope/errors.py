"""The exceptions that Funduscope raises. Each message is a sentence fit to show a user."""


class FunduscopeError(Exception):
    """Base of every error that Funduscope raises on purpose."""


class UsageError(FunduscopeError, ValueError):
    """The call itself is wrong: a bad option, path or array."""


class PhotoError(FunduscopeError):
    """A photo cannot be read."""


class ModelError(FunduscopeError):
    """A model file cannot be used."""


class DatasetError(FunduscopeError):
    """A data set is ambiguous, inconsistent or leaks between its splits."""


class RecipeError(FunduscopeError):
    """A recipe, or a setting of it, is wrong."""


class TrainingError(FunduscopeError):
    """A run cannot start, go on or be exported."""


class PolicyError(FunduscopeError):
    """A referral policy cannot be used."""


class StoreError(FunduscopeError):
    """The review database refuses a change, or cannot be opened."""


class NotFoundError(StoreError):
    """The review database has no such record."""
