FROM python:3.14-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
# Drivers beyond SQLite and PostgreSQL. Also: --extra duckdb, --extra clickhouse, --extra trino.
ARG EXTRAS="--extra mysql"
RUN UV_PROJECT_ENVIRONMENT=/opt/rocmon uv sync --locked --no-dev --no-editable --no-cache $EXTRAS

FROM python:3.14-slim
COPY --from=build /opt/rocmon /opt/rocmon
COPY --chmod=755 deploy/entrypoint.sh /usr/local/bin/entrypoint
ENV PATH=/opt/rocmon/bin:$PATH
RUN useradd --uid 10001 rocmon && install -d -o rocmon /etc/rocmon /var/lib/rocmon-secrets
USER 10001
WORKDIR /etc/rocmon
RUN python -c "import pathlib, rocmon.demo; rocmon.demo.write_demo(pathlib.Path())"
ENTRYPOINT ["entrypoint"]
CMD ["rocmon", "--help"]
