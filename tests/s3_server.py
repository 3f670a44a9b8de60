"""A stand-in for an S3 gateway, on loopback. botocore checks the signature of every request."""

import collections
import contextlib
import http.server
import re
import threading
import urllib.parse

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

KEY, SECRET, PREFIX, PAGE = "AKEY", "a/secret+1", "cephra-0123-", 7


def signature_by_botocore(method, url, headers, region="here"):
    request = AWSRequest(method, url, {name: headers[name] for name in ("x-amz-content-sha256", "x-amz-date")})
    request.context["timestamp"] = headers["x-amz-date"]
    auth = S3SigV4Auth(Credentials(KEY, SECRET), "s3", region)
    return auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)


class Gateway(http.server.ThreadingHTTPServer):
    def __init__(self, handler, tls):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.buckets, self.uploads, self.requests = {}, {}, collections.Counter()
        self.meddle = lambda handler: None
        """May answer in the gateway's place, and then returns True."""
        self.access = {
            **{"endpoints": [url], "access_key": KEY, "secret_key": SECRET},
            **{"region": "here", "certificate": None, "is_ours": False, "bucket_prefix": PREFIX},
        }


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *said):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        is_xml = body.startswith(b"<List")
        for name, value in {
            **headers,
            **({"Transfer-Encoding": "chunked"} if is_xml else {"Content-Length": len(body)}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body) if is_xml else body)
        return True

    def serve(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        server.requests[self.command] += 1
        url = f"http://{self.headers['Host']}{self.path}"
        if not self.headers["Authorization"].endswith(signature_by_botocore(self.command, url, self.headers)):
            return self.answer(403)
        place = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(place.query, keep_blank_values=True))
        bucket, _, key = urllib.parse.unquote(place.path[1:]).partition("/")
        if server.meddle(self):
            return None
        if not bucket:
            return self.answer(200, b"<List>" + b"".join(b"<Name>%s</Name>" % name.encode() for name in server.buckets))
        return self.on_object(bucket, key, query, body) if key else self.on_bucket(bucket, query, body)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = serve

    def on_bucket(self, bucket, query, body):
        buckets, uploads = self.server.buckets, self.server.uploads
        if self.command == "PUT":
            buckets[bucket] = {}
        elif self.command == "DELETE":
            return self.answer(409) if buckets[bucket] else self.answer(204, buckets.pop(bucket) or b"")
        elif self.command == "POST":
            for key in re.findall("<Key>(.*?)<", body.decode()):
                buckets[bucket].pop(key, None)
        elif "uploads" in query:
            own = (f"<Upload><Key>{key}</Key><UploadId>u+1</UploadId></Upload>" for at, key in uploads if at == bucket)
            return self.answer(200, f"<List>{''.join(own)}".encode())
        else:
            return self.answer(200, _listing(buckets[bucket], query).encode())
        return self.answer(200)

    def on_object(self, bucket, key, query, body):
        objects, uploads = self.server.buckets[bucket], self.server.uploads
        if "uploads" in query:
            uploads[bucket, key] = {}
            return self.answer(200, b"<UploadId>u+1</UploadId>")
        if "partNumber" in query:
            uploads[bucket, key][int(query["partNumber"])] = body
            return self.answer(200, ETag='"e"')
        if "uploadId" in query:
            parts = uploads.pop((bucket, key))
            objects |= {key: b"".join(parts[number] for number in sorted(parts))} if self.command == "POST" else {}
        elif self.command == "PUT":
            objects[key] = body
        elif self.command == "DELETE":
            return self.answer(204, objects.pop(key, b"")[:0])
        elif key not in objects:
            return self.answer(404, b"<Error/>")
        elif wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.answer(206, objects[key][int(wanted[1]) : int(wanted[2]) + 1])
        else:
            return self.answer(200, objects[key])
        return self.answer(200)


def _listing(objects, query):
    after = query.get("continuation-token") or query.get("start-after", "")
    keys = sorted(key for key in list(objects) if key.startswith(query.get("prefix", "")) and key > after)
    if "delimiter" in query:
        return "<List><Prefix></Prefix>" + "".join({f"<Prefix>{key.partition('/')[0]}/</Prefix>" for key in keys})
    more = (
        f"<IsTruncated>true</IsTruncated><NextContinuationToken>{keys[PAGE - 1]}</NextContinuationToken>"
        if keys[PAGE:]
        else ""
    )
    return f"<List>{more}" + "".join(f"<Key>{key}</Key>" for key in keys[:PAGE])


@contextlib.contextmanager
def gateway(handler=Handler, tls=None):
    with Gateway(handler, tls) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
