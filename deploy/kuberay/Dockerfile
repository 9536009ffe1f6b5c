# From the top of the repository: docker build -f deploy/kuberay/Dockerfile -t trimtab .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends dpkg-dev
WORKDIR /source
COPY . .
RUN ./dev build && cmake --install build --strip --prefix /trimtab
RUN cp -P deploy/kuberay/trimtab-sidecar deploy/kuberay/ray /trimtab/bin/
# The packages that hold the libraries which the program and its plugins link.
RUN mkdir debian && touch debian/control \
    && dpkg-shlibdeps -Tneeded /trimtab/bin/trimtab /trimtab/lib/trimtab/plugins/*.so

FROM debian:12-slim
COPY --from=build /source/needed /tmp/needed
RUN apt-get update && apt-get satisfy -y --no-install-recommends "$(cut -d= -f2- /tmp/needed)" \
    && rm -rf /var/lib/apt/lists/* /tmp/needed
COPY --from=build /trimtab /usr/local
# The operator mounts a volume there, so the root file system may be read-only.
ENV XDG_STATE_HOME=/tmp/ray
# The user of Ray's images, who shares that volume.
USER 1000:100
CMD ["trimtab-sidecar"]
