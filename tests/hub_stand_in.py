"""As much of the Hub's HTTP interface as creating, uploading to and loading from a repository needs."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "X_Repo_Commit": COMMIT, **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def listing(self, address):
        files = self.server.repositories[address]["files"]
        folders = {name.rpartition("/")[0] for name in files} - {""}
        return [{"type": "directory", "path": name, "oid": COMMIT} for name in folders] + [
            {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for name, content in files.items()
        ]

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), urlparse(self.path).path
        if path == "/api/validate-yaml":
            return self.answer({})
        if path == "/api/repos/create":
            asked = json.loads(body)
            address = f"{asked['organization']}/{asked['name']}"
            private = asked.get("private") or asked.get("visibility") == "private"
            self.server.repositories.setdefault(address, {"private": private, "files": {}})
            prefix = "" if asked.get("type", "model") == "model" else f"{asked['type']}s/"
            return self.answer({"url": f"{self.server.address}/{prefix}{address}"})
        address, action = re.match(r"/api/\w+/([^/]+/[^/]+)/(\w+)", path).groups()
        if action == "paths":
            asked = parse_qs(body.decode())["paths"]
            return self.answer([x for x in self.listing(address) if x["path"] in asked])
        if action == "preupload":
            files = [
                {"path": x["path"], "uploadMode": "regular", "shouldIgnore": False} for x in json.loads(body)["files"]
            ]
            return self.answer({"files": files})
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.server.repositories[address]["files"][line["value"]["path"]] = base64.b64decode(
                    line["value"]["content"]
                )
        self.answer({"commitUrl": f"{self.server.address}/{address}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        api, address, rest = re.match(r"(/api/\w+|/datasets|/spaces)?/([^/]+/?[^/]*)(.*)", path).groups()
        repository = self.server.repositories.get(address)
        if repository is None:
            return self.answer({}, 404, X_Error_Code="RepoNotFound")
        files = repository["files"]
        if rest.startswith("/resolve/") and (content := files.get(rest.split("/", 3)[3])) is not None:
            return self.answer(content, ETag=f'"{hashlib.sha1(content).hexdigest()}"')
        if rest.startswith("/tree/"):
            folder, deep = "/".join(rest.split("/")[3:]), "recursive=true" in self.path.lower()
            inside = [x for x in self.listing(address) if x["path"].startswith(folder + "/" * bool(folder))]
            if inside:
                return self.answer([x for x in inside if deep or x["path"].rpartition("/")[0] == folder])
        if api and (not rest or rest.startswith("/revision/")):
            siblings = [{"rfilename": name} for name in files]
            return self.answer({"id": address, "sha": COMMIT, "private": repository["private"], "siblings": siblings})
        self.answer({}, 404, X_Error_Code="EntryNotFound")

    do_HEAD = do_GET


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address, self.repositories = f"http://127.0.0.1:{self.server_port}", {}
