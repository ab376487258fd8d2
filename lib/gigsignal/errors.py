"""Problems that a user can fix. The command line prints them without a stack trace."""


class GigsignalError(Exception):
    """The root of every error that gigsignal raises on purpose."""


class SettingsError(GigsignalError):
    """A setting or an option is wrong."""


class InputError(GigsignalError):
    """The input cannot be read, or cannot be trusted."""


class NothingPublishedError(GigsignalError):
    """The command needs a published run, and the output has none."""


class PublishError(GigsignalError):
    """The output was left as it was, because changing it would not be safe."""


class AlertError(GigsignalError):
    """The run was published, and has alerts."""


class TrackingError(GigsignalError):
    """The run was published, but MLflow does not have all of it."""
