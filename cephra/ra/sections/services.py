"""The schema of the gateways and the file system. cephra makes them only for a plan that has such workloads."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from cephra.ra.sections.fields import AnyCase, Count, KernelOption, Name, Section, Several
from cephra.ra.sections.site import Certificate


class Gateways(Section):
    gateways_per_host: Annotated[Count, Field(le=64)] = 1
    """On each host of the role `rgw`."""
    port: Annotated[Count, Field(ge=1024, le=65000)] = 8480
    """Of a host's first gateway. Its others take the next ones."""
    tls: bool = False
    """Serves HTTPS, with a certificate that cephra makes."""
    index_pg_num: Count | None = None
    """Of the pool for the buckets' indexes. By default, about 10 placement groups an OSD."""


def _url(text: str) -> str:
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[1-9]\d{0,3}|:[1-5]\d{4}|:6[0-4]\d{3})?/?", text):
        raise ValueError("should be like https://s3.example.com:8443, without a login or a path")
    return text.rstrip("/")


def _access_key(text: str) -> str:
    if not re.fullmatch(r"[\w+.:@=-]{1,200}", text.strip(), re.ASCII):
        raise ValueError("should be one word of letters and digits")
    return text.strip()


class Endpoint(Section):
    urls: Annotated[Several[Annotated[str, AnyCase, AfterValidator(_url)]], Field(min_length=1, max_length=1000)]
    """The clients' connections take turns at them. Buckets are addressed by path."""
    access_key: Annotated[str, AfterValidator(_access_key)]
    """Of a user who may make buckets."""
    secret_key: SecretStr
    """That user's secret."""
    region: Name = "us-east-1"
    """For the signatures."""
    ca_certificate: Certificate | None = None
    """The text of the certificate that signed the endpoint's, if the load hosts do not trust that."""


class FileSystem(Section):
    client: Annotated[Literal["kernel", "fuse"], AnyCase] = "kernel"
    """`fuse` is ceph-fuse."""
    active_mds: Annotated[Count, Field(le=64)] = 1
    """How many metadata servers share the work. One more stands by."""
    mount_options: Several[KernelOption] = []
    """For the kernel's client, such as `rasize=0`. cephra adds `wsync`, unless they have `nowsync`."""
    metadata_pg_num: Count | None = None
    """Of the pool for metadata. By default, about 10 placement groups an OSD."""
