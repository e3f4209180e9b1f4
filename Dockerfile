FROM python:3.11-slim-bookworm AS crawlyard
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source \
    && useradd --create-home --uid 1000 crawlyard
USER 1000
ENV CRAWLYARD_HOME=/tmp/crawlyard
WORKDIR /home/crawlyard
ENTRYPOINT ["crawlyard"]
CMD ["worker"]
