"""Redis addresses, as redis-py and Celery each come to understand them."""

import ssl

import pytest
import redis
from celery import Celery
from kombu.transport.redis import Channel

from crawlyard.runtime.redis_address import parse_redis_address


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://h", {"host": "h", "port": 6379, "db": 0, "socket_timeout": 10, "socket_connect_timeout": 3}),
        ("redis://[::1]:1/2?socket_timeout=5", {"host": "::1", "port": 1, "db": 2, "socket_timeout": 5}),
        ("redis://h/0?db=3&health_check_interval=7", {"db": 3, "health_check_interval": 7}),
        ("redis://me:p%40%2F%25;x@h/1", {"username": "me", "password": "p@/%;x"}),
        ("redis://h?password=a%2Bb", {"password": "a+b"}),
        ("redis+socket:///r.sock?virtual_host=1", {"path": "/r.sock", "db": 1}),
        ("unix://me:pw@/a%20b.sock?db=2", {"path": "/a b.sock", "db": 2, "username": "me", "password": "pw"}),
        ("rediss://h", {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}),
        ("rediss://h?ssl_ca_certs=%2Fca", {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_ca_certs": "/ca"}),
        ("rediss://h?ssl_cert_reqs=CERT_NONE", {"ssl_cert_reqs": ssl.CERT_NONE, "ssl_check_hostname": False}),
        ("rediss://h?ssl_cert_reqs=optional", {"ssl_cert_reqs": ssl.CERT_OPTIONAL}),
    ],
)
def test_the_client_and_the_broker_read_an_address_alike(url, expected, monkeypatch):
    address = parse_redis_address(url)
    pool = redis.ConnectionPool.from_url(address.client_url, **address.options, **address.tls)
    app = Celery(set_as_current=False)
    app.conf.update(address.celery_settings)
    monkeypatch.setattr(redis.Redis, "execute_command", lambda *_, **__: True)  # nothing is dialled
    broker = Channel(app.connection_for_write().transport)._connparams()
    for found in (pool.connection_kwargs, broker):
        assert {name: found[name] for name in expected} == expected
    assert issubclass(broker["connection_class"], pool.connection_class)
    pool.make_connection()


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("sentinel://h", "must look like"),
        ("redis://h/first", "must look like"),
        ("unix://relative.sock", "must look like"),
        ("redis://:secret/x@h", "percent-escaped"),
        ("redis://a;redis://b", "one server"),
        ("redis://h?decode_responses=1", "decode_responses is not supported"),
        ("redis://h?socket_timeout=0", "above 0"),
        ("redis://h?db=1&virtual_host=2", "different databases"),
        ("redis://h?ssl_cert_reqs=none", "needs rediss://"),
        ("rediss://h?ssl_cert_reqs=maybe", "required, optional or none"),
    ],
)
def test_an_address_is_refused_with_its_cause(url, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        parse_redis_address(url)
    assert "secret" not in str(refusal.value)
