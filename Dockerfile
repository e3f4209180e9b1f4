FROM python:3.11-slim-bookworm AS base
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt "/source[parquet]" \
    && useradd --create-home --uid 1000 crawlyard
ENV CRAWLYARD_HOME=/tmp/crawlyard
WORKDIR /home/crawlyard
ENTRYPOINT ["crawlyard"]

FROM base AS render
RUN apt-get update && apt-get install --yes --no-install-recommends chromium && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir --constraint /source/requirements.txt playwright
USER 1000
CMD ["worker", "--queues", "render"]

FROM base AS crawlyard
USER 1000
CMD ["worker"]
