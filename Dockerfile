# One image for the API and the workers.
#   CPU:   docker build -t gerdq .
#   CUDA:  docker build -t gerdq:cuda --build-arg TORCH_INDEX= .
# The usual build of this torch brings CUDA 13.0: the host needs only NVIDIA's container toolkit and driver 580 or newer.
# For an older driver or card, see "GPUs" in docs/guides/deploying.md.
FROM python:3.12-slim AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/gerdq/bin:$PATH PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/gerdq && pip install ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch==2.13.0
COPY . /src
RUN pip install "/src[text]"

FROM python:3.12-slim
# LightGBM's wheel does not bring its OpenMP library.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home gerdq && install -d -o gerdq -g gerdq /data /cache
COPY --from=build /opt/gerdq /opt/gerdq
# The installed code is read-only for this user, so compiled kernels and font lists need a folder of their own.
ENV PATH=/opt/gerdq/bin:$PATH GERDQ_DATA_DIR=/data NUMBA_CACHE_DIR=/cache/numba MPLCONFIGDIR=/cache/matplotlib
USER 10001
WORKDIR /home/gerdq
RUN python -c "import gerdq_core.pipeline, matplotlib.font_manager; gerdq_core.pipeline.warm_up()"
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["gerdq"]
# Refuses to start without GERDQ_API_KEYS, unless --allow-open is added.
CMD ["serve", "--host", "0.0.0.0"]
