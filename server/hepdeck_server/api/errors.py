"""The errors that requests can raise, and the HTTP status and body of each."""

from http import HTTPStatus

from hepdeck_model.errors import Error, InputError, NoSuchClusterError
from hepdeck_model.shape import Shape


class ErrorResponse(Shape):
    """Why a request was not carried out."""

    message: str
    """Can be shown to the user as it is."""


class UnauthenticatedError(Error):
    """The caller has not shown who they are."""


class ForbiddenError(Error):
    """The caller may not do this."""


class NotFoundError(Error):
    """What the request names does not exist, or is not the caller's to see."""


class ConflictError(Error):
    """What the request would change is no longer as the caller has seen it."""


class TooLargeError(Error):
    """The request's body is larger than its route allows."""


_STATUSES: dict[type[Error], HTTPStatus] = {
    InputError: HTTPStatus.BAD_REQUEST,
    UnauthenticatedError: HTTPStatus.UNAUTHORIZED,
    ForbiddenError: HTTPStatus.FORBIDDEN,
    NotFoundError: HTTPStatus.NOT_FOUND,
    NoSuchClusterError: HTTPStatus.NOT_FOUND,
    TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}


def status_of(error: Error) -> HTTPStatus:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), HTTPStatus.CONFLICT)
