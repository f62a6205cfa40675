# docker build -t authorprof .                       predicts, evaluates and explains
# docker build -t authorprof-train --target train .  also has training, keywords, reports and Parquet

FROM python:3.14-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# The base ships no bytecode for the standard library, so every start would compile it again.
RUN python -m compileall -q -x 'site-packages|idlelib|tkinter|turtle|/test/' \
    "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
# A new named volume takes its mode from these, which lets any --user write to it.
RUN install -d -m 777 /in /out /model
WORKDIR /app
# No USER, as TIRA's output mount may be writable by root alone. TIRA joins this with spaces.
ENTRYPOINT ["/usr/local/bin/python", "/app/entrypoint.py"]

FROM base AS dependencies
COPY requirements.txt .
RUN pip install --prefix /install -c requirements.txt \
    click emoji ftfy loky lxml narwhals numpy py3langid tqdm \
    && find /install -type d -name tests -prune -exec rm -r {} +

FROM base AS package
COPY pyproject.toml README.md entrypoint.py ./
COPY model model
COPY authorprof authorprof
RUN pip install --prefix /install/usr/local --no-deps . \
    && install -D -m 644 entrypoint.py /install/app/entrypoint.py

# The compiler stays in this stage.
FROM base AS gensim
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends g++ >/dev/null
COPY tools/install_gensim.py .
RUN python install_gensim.py --prefix /install --no-deps

FROM base AS train
COPY requirements.txt .
RUN pip install -c requirements.txt click emoji ftfy loky lxml narwhals numpy py3langid tqdm \
    nltk scikit-learn scipy smart-open jinja2 markupsafe matplotlib pyarrow python-calamine
COPY --from=gensim /install /usr/local
COPY --from=package /install /
# An arbitrary --user has no home directory for matplotlib's cache.
ENV MPLCONFIGDIR=/tmp/matplotlib

FROM base AS slim
COPY --from=dependencies /install /usr/local
COPY --from=package /install /
