package main

import (
	helmarchive "helm.sh/helm/v4/pkg/chart/loader/archive"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/source/archive"
)

var sourceLimits = []limits.Limit{
	limits.FetchBytes, limits.GitObjectBytes, limits.GitObjects, limits.GitUnpackedBytes,
	limits.IndexBytes, limits.ChartBytes, limits.UnpackedChartBytes,
	limits.ArtifactBytes, limits.ArtifactFiles, limits.ArtifactTimeout,
	limits.DocumentValues, limits.YAMLAliasValues, limits.YAMLDepth,
}

// applyLimits follows the parsing of the flags.
func (o *options) applyLimits() {
	o.limits = archive.Limits{MaxBytes: limits.ArtifactBytes.Get(), MaxFiles: int(limits.ArtifactFiles.Get())}
	o.maxFetchBytes = limits.FetchBytes.Get()
	helmarchive.MaxDecompressedChartSize = limits.UnpackedChartBytes.Get()
}
