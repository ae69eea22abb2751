"""The routes under `/oozie`. Airflow guards none of them, so each one here finds its caller."""

import functools
import json
from collections.abc import Awaitable, Callable

import anyio
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from airflow_oozie import __version__, el
from airflow_oozie.coordinator.errors import CoordinatorError
from airflow_oozie.core.diagnostics import Refusal
from airflow_oozie.core.properties import PropertyError
from airflow_oozie.errors import SetupError
from airflow_oozie.secrets.vault import Vault
from airflow_oozie.server.api import doctor, handover, range_reruns, rest
from airflow_oozie.server.caller import ApiCaller
from airflow_oozie.server.errors import OozieError
from airflow_oozie.server.pages import manual, overview, rendering, views

LARGEST_REQUEST = 1024 * 1024

_CODES = {
    SetupError: "E0603",
    Refusal: "E0700",
    PropertyError: "E0803",
    CoordinatorError: "E1003",
    el.ELError: "E1004",
}
_REFUSED: tuple[type[Exception], ...] = (OozieError, *_CODES)
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

app = FastAPI(openapi_url=None, redirect_slashes=False)

Handler = Callable[[Request], Awaitable[Response]]


@functools.cache
def _threads() -> anyio.CapacityLimiter:
    """Our own, since each of ours waits for a request that needs one of the server's."""
    return anyio.CapacityLimiter(8)


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_REQUEST:
            raise OozieError("E0307", f"The request is over {LARGEST_REQUEST} bytes", 413)
    # A form on another site cannot send this type, so a browser's saved login is safe from it.
    if (
        request.method == "POST"
        and "xml" not in request.headers.get("content-type", "").split(";")[0]
    ):
        raise OozieError("E0300", "Invalid content-type: send application/xml")
    return body


def _refusal(error: Exception) -> Response:
    if not isinstance(error, OozieError):
        code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
        error = OozieError(code, str(error))
    message = Vault().redact(str(error))
    headers = {
        "oozie-error-code": error.code,
        "oozie-error-message": json.dumps(message[:1000])[1:-1],
    }
    if error.http_status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="Oozie"'
    body = {"errorMessage": message, "httpStatusCode": error.http_status}
    return JSONResponse(body, error.http_status, headers | _PRIVATE)


def _endpoint(
    serve: Callable[[ApiCaller, rest.Query, bytes], rest.Reply], status: int = 200
) -> Handler:
    async def handle(request: Request) -> Response:
        query = {**request.query_params, **request.path_params}
        try:
            caller = await anyio.to_thread.run_sync(ApiCaller, request, limiter=_threads())
            body = await _body(request)
            reply = await anyio.to_thread.run_sync(serve, caller, query, body, limiter=_threads())
        except _REFUSED as error:
            return _refusal(error)
        if isinstance(reply, dict):
            return JSONResponse(reply, status, _PRIVATE)
        kind = "application/xml" if query.get("show") == "definition" else "text/plain"
        # A definition is the user's own XML, which a browser must not run.
        return Response(reply, status, {**_PRIVATE, "Content-Security-Policy": "sandbox"}, kind)

    return handle


def _page(render: Callable[[ApiCaller, rest.Query], str]) -> Handler:
    async def handle(request: Request) -> Response:
        def serve() -> Response:
            try:
                html, status = render(ApiCaller(request, by_cookie=True), request.query_params), 200
            except OozieError as error:
                html, status = rendering.refusal(error), error.http_status
            return HTMLResponse(
                html, status, {**_PRIVATE, "Content-Security-Policy": rendering.POLICY}
            )

        return await anyio.to_thread.run_sync(serve, limiter=_threads())

    return handle


def _button(serve: Callable[[ApiCaller, rest.Query], object]) -> Handler:
    """It trusts the UI's cookie. Another site can neither send a PUT nor set this header."""

    async def handle(request: Request) -> Response:
        try:
            is_own = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
            if not is_own or "x-oozie-page" not in request.headers:
                raise OozieError("E0508", "Only the Oozie tab may ask for this", 403)
            await anyio.to_thread.run_sync(
                lambda: serve(ApiCaller(request, by_cookie=True), request.query_params),
                limiter=_threads(),
            )
        except _REFUSED as error:
            return _refusal(error)
        return Response(None, 204, _PRIVATE)

    return handle


def _manual(request: Request) -> Response:
    """The manual reveals no job, so a link from a log or a mail needs no login."""
    name, headers = request.path_params["name"], {"Content-Security-Policy": rendering.POLICY}
    if name not in manual.manual_files():
        missing = rendering.empty("That file is not part of the manual. Look for it in the source.")
        return HTMLResponse(missing, 404, headers)
    if name.endswith(".png"):
        return FileResponse(manual.manual_files()[name])
    return HTMLResponse(manual.page(name), 200, headers)


def _constant(value: object) -> Handler:
    """For the answers that reveal no job. Oozie's client asks for them before it logs in."""

    async def handle(request: Request) -> Response:
        return JSONResponse(value)

    return handle


_BUILD = {"build.version": "5.2.1", "airflow-oozie.version": __version__}

app.add_route("/versions", _constant([1, 2]))
app.add_route("/{anything:path}", _constant(None), ["OPTIONS"])
for version in ("/v1", "/v2"):
    app.add_route(f"{version}/admin/status", _constant({"systemMode": "NORMAL"}))
    app.add_route(
        f"{version}/admin/build-version", _constant({"buildVersion": "5.2.1", "buildInfo": _BUILD})
    )
    app.add_route(f"{version}/validate", _endpoint(rest.validate), ["POST"])
    app.add_route(f"{version}/jobs", _endpoint(rest.submit, 201), ["POST"])
    app.add_route(f"{version}/jobs", _endpoint(rest.jobs))
    app.add_route(f"{version}/job/{{job_id}}", _endpoint(rest.show))
    app.add_route(f"{version}/job/{{job_id}}", _endpoint(rest.manage), ["PUT"])
app.add_route("/v2/handover", _endpoint(handover.states))
app.add_route("/v2/handover/{dag_id}", _endpoint(handover.state))
app.add_route("/v2/handover/{dag_id}", _endpoint(handover.move), ["PUT"])
app.add_route("/v2/doctor", _endpoint(doctor.begin), ["PUT"])
app.add_route("/v2/doctor/{run_id}", _endpoint(doctor.result))
app.add_route("/v2/rerun/{dag_id}", _endpoint(range_reruns.show))
app.add_route("/v2/rerun/{dag_id}", _endpoint(range_reruns.steer), ["PUT"])
app.add_route("/view/dependents", _page(views.dependents))
app.add_route("/view/dependents", _button(range_reruns.steer), ["PUT"])
app.add_route("/view/applications", _page(overview.page))
app.add_route("/view/dag", _page(views.dag))
app.add_route("/view/run", _page(views.run))
app.add_route("/view/rerun", _button(views.rerun), ["PUT"])
app.add_route("/manual/{name:path}", _manual)
