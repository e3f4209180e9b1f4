"""Lists the default ports and the entry points of the dashboard and Flower."""

DASHBOARD_PORT = 8400
FLOWER_PORT = 5555
# Import paths, because each server is slow to import, and the embedded stack must not depend on this package.
SERVERS = {"dashboard": f"{__package__}.app:serve", "flower": f"{__package__}.flower:serve"}


def web_servers(**ports: int) -> dict[str, tuple[str, int]]:
    return {name: (SERVERS[name], port) for name, port in ports.items()}
