package helmchart

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/text/yamlfile"
)

// maxPackedDepth is far above any real chart. An archive can contain itself.
const maxPackedDepth = 20

// ApplyLimit hands --max-unpacked-chart-bytes to Helm's library. Call it before any chart is loaded.
func ApplyLimit() { archive.MaxDecompressedChartSize = limits.UnpackedChartBytes.Get() }

// survey reads through a chart before Helm does, which gives each packed subchart
// the whole limit anew, counts no empty file, and parses YAML of any size.
type survey struct {
	// streamed includes the headers, and announced the holes of sparse files.
	streamed, announced int64
	// texts gets the name and the content of each file, if keepsText is set.
	keepsText bool
	texts     []string
}

// Write counts what has been unpacked.
func (s *survey) Write(p []byte) (int, error) {
	s.streamed += int64(len(p))
	if err := s.checkSize(); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *survey) checkSize() error {
	if max(s.streamed, s.announced) > limits.UnpackedChartBytes.Get() {
		return fmt.Errorf("the chart expands to more than %s", limits.UnpackedChartBytes.Stated())
	}
	return nil
}

// check leaves a damaged archive for Helm to report.
func (s *survey) check(packed io.Reader, depth int) error {
	if depth > maxPackedDepth {
		return fmt.Errorf("packed subcharts are nested more than %d deep", maxPackedDepth)
	}
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return s.checkSize()
	}
	for files := tar.NewReader(io.TeeReader(unzipped, s)); ; {
		header, err := files.Next()
		if err != nil {
			return s.checkSize()
		}
		s.announced += min(header.Size, limits.UnpackedChartBytes.Get()+1)
		if err := s.checkSize(); err != nil {
			return err
		}
		_, name, _ := strings.Cut(path.Clean(strings.ReplaceAll(header.Name, `\`, "/")), "/")
		if err := s.checkFile(name, files, depth); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
}

func (s *survey) checkFile(name string, file io.Reader, depth int) error {
	for strings.HasPrefix(name, "charts/") {
		subchart, rest, inFolder := strings.Cut(strings.TrimPrefix(name, "charts/"), "/")
		if !inFolder && path.Ext(subchart) == ".tgz" {
			return s.check(file, depth+1)
		}
		name = rest
	}
	isParsed := slices.Contains([]string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml"}, name)
	if !isParsed && !s.keepsText {
		return nil
	}
	content, _ := io.ReadAll(file)
	if s.keepsText {
		s.texts = append(s.texts, name, string(content))
	}
	if !isParsed {
		return nil
	}
	return yamlfile.Check(content)
}
