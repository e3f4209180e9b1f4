"""HTTPS sites whose certificates say where their issuers' certificates can be downloaded."""

import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.site import Reply


class Signed(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def pem(self):
        return self.certificate.public_bytes(Encoding.PEM).decode()


def sign(name, issuer=None, issuer_url=None, address=None):
    """Makes a server's certificate if there is an `address`, and otherwise an authority's."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else subject, subject, key.public_key(), x509.random_serial_number(),
        now - timedelta(days=1), now + timedelta(days=90),
    ).add_extension(x509.BasicConstraints(ca=not address, path_length=None), critical=True)  # fmt: skip
    if address:
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        builder = builder.add_extension(names, critical=False)
    if issuer_url:
        place = x509.UniformResourceIdentifier(issuer_url)
        entry = x509.AccessDescription(x509.AuthorityInformationAccessOID.CA_ISSUERS, place)
        builder = builder.add_extension(x509.AuthorityInformationAccess([entry]), critical=False)
    return Signed(builder.sign(issuer.key if issuer else key, SHA256()), key)


def site_with_chain(serve, routes, *, intermediates=1, sent=0, encode=lambda each: each.public_bytes(Encoding.DER)):
    """Returns a site that sends `sent` of its intermediates, the authority's site that has all, and the root's PEM."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    site, authority, chain = serve(routes, tls=context), serve({}), [sign("Root")]
    for level in range(intermediates + 1):
        authority.routes[f"/{level}"] = Reply(encode(chain[-1].certificate), content_type="application/pkix-cert")
        address = site.host if level == intermediates else None
        chain.append(sign(f"Level {level + 1}", chain[-1], f"{authority.origin}/{level}", address))
    with tempfile.NamedTemporaryFile("w", buffering=1) as file:
        key = chain[-1].key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        file.write(key + "".join(each.pem for each in chain[::-1][: sent + 1]))
        context.load_cert_chain(file.name)
    return site, authority, chain[0].pem
