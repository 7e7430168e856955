package local

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"
	"sigs.k8s.io/yaml"

	helmv1 "fairlead.dev/api/helm/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/cli/internal/local/checkout"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/yamlfile"
)

// chartOrigin is where a release's chart comes from.
type chartOrigin struct {
	sourcev1.ChartSelection
	source manifest.ID
}

// inSource reports whether the chart lies among a source's files, and not in a repository of charts.
func (o chartOrigin) inSource() bool {
	return o.source.Kind == sourcev1.GitRepositoryKind || o.source.Kind == sourcev1.BucketKind
}

func (b *builder) chartOrigin(ctx context.Context, a *app, spec *helmv1.HelmReleaseSpec) (chartOrigin, error) {
	if (spec.Chart == nil) == (spec.ChartRef == nil) {
		return chartOrigin{}, errors.New("set one of spec.chart and spec.chartRef")
	}
	if spec.Chart != nil {
		ref := spec.Chart.Spec.SourceRef
		return chartOrigin{spec.Chart.Spec.ChartSelection, sourceID(ref.Kind, cmp.Or(ref.Namespace, a.Namespace), ref.Name)}, nil
	}
	id := sourceID(spec.ChartRef.Kind, cmp.Or(spec.ChartRef.Namespace, a.Namespace), spec.ChartRef.Name)
	if id.Kind != sourcev1.HelmChartKind {
		return chartOrigin{source: id}, nil
	}
	obj, err := b.inputs.find(ctx, a, id)
	if obj == nil {
		return chartOrigin{source: id}, err
	}
	var chart sourcev1.HelmChart
	err = decode(*obj, &chart)
	return chartOrigin{chart.Spec.ChartSelection, sourceID(chart.Spec.SourceRef.Kind, id.Namespace, chart.Spec.SourceRef.Name)}, err
}

// packChart makes the archive that source-controller would hand to helm-controller.
func (b *builder) packChart(ctx context.Context, a *app, origin chartOrigin) (packed helmchart.Archive, err error) {
	var source *artifact.Tree
	var files map[string][]byte
	local, given := pathFor(b.options.charts, a.ID)
	generated := origin.source.Kind == sourcev1.ExternalArtifactKind
	if !given && !origin.inSource() && !generated {
		return packed, &absentSourceError{fmt.Sprintf("its chart comes from %s; pull it, and pass --chart %s=PATH", origin.source, a.Name)}
	}
	if origin.inSource() && (!given || len(origin.ValuesFiles) > 0) {
		if source, err = b.tree(ctx, a, origin.source); err != nil {
			return packed, err
		}
	}
	switch {
	case given:
		files, err = readLocalChart(ctx, local)
	case generated:
		files, err = b.generatedChart(ctx, a, origin.source)
	default:
		files, err = readChart(source, artifact.Clean(origin.Chart), nil)
	}
	if err != nil {
		return packed, err
	}
	for _, name := range origin.ValuesFiles {
		name = artifact.Clean(name)
		_, found := files[name]
		if source != nil {
			content, err := source.ReadFile(name)
			if found = err == nil; found {
				files[path.Join(sourcev1.EmbeddedValuesDir, name)] = content
			}
		}
		if found {
			packed.ValuesFiles = append(packed.ValuesFiles, name)
		} else if !origin.IgnoreMissingValuesFiles {
			return packed, fmt.Errorf("valuesFiles: %s does not exist", name)
		}
	}
	packed.Content, err = tarball(files)
	return packed, err
}

func readLocalChart(ctx context.Context, name string) (map[string][]byte, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		// A pattern of its own turns off the default ones, which are for repositories.
		folder, err := checkout.Read(ctx, name, checkout.Recipe{Ignore: ".git"})
		if err != nil {
			return nil, err
		}
		return readChart(folder.Tree, ".", nil)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("--chart: %w", err)
	}
	return unpackChart(filepath.Base(name), content)
}

func unpackChart(name string, content []byte) (map[string][]byte, error) {
	list, err := archive.LoadArchiveFiles(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s is not a chart archive: %w", name, err)
	}
	files := map[string][]byte{}
	for _, file := range list {
		files[file.Name] = file.Data
	}
	return files, nil
}

// readChart returns a chart's files, with those of its file:// dependencies.
func readChart(source *artifact.Tree, at string, trail []string) (map[string][]byte, error) {
	if slices.Contains(trail, at) {
		return nil, fmt.Errorf("the chart %s depends on itself", at)
	}
	if !source.IsDir(at) {
		content, err := source.ReadFile(at)
		if err != nil {
			return nil, err
		}
		return unpackChart(at, content)
	}
	files, err := readChartFolder(source, at)
	if err != nil {
		return nil, err
	}
	var listed struct {
		Dependencies []struct{ Name, Repository string }
	}
	for _, name := range []string{"Chart.yaml", "requirements.yaml"} {
		text, err := yamlfile.Text(path.Join(at, name), files[name])
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(text, &listed); err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(at, name), err)
		}
	}
	for _, dependency := range listed.Dependencies {
		relative, linked := strings.CutPrefix(dependency.Repository, "file://")
		if !linked || files["charts/"+dependency.Name+"/Chart.yaml"] != nil || !source.Exists(path.Join(at, relative)) {
			continue
		}
		inner, err := readChart(source, path.Join(at, relative), append(trail, at))
		if err != nil {
			return nil, err
		}
		for name, content := range inner {
			files[path.Join("charts", dependency.Name, name)] = content
		}
	}
	return files, nil
}

func readChartFolder(source *artifact.Tree, at string) (map[string][]byte, error) {
	if !source.Exists(path.Join(at, "Chart.yaml")) {
		return nil, fmt.Errorf("%s is not a chart: it has no Chart.yaml", at)
	}
	patterns, _ := source.ReadFile(path.Join(at, ignore.HelmIgnore))
	rules, err := ignore.Parse(bytes.NewReader(patterns))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Join(at, ignore.HelmIgnore), err)
	}
	rules.AddDefaults()
	files := map[string][]byte{}
	for _, full := range source.Files(at) {
		name := strings.TrimPrefix(full, at+"/")
		ignored := rules.Ignore(name, fileKind{})
		for dir := path.Dir(name); dir != "." && !ignored; dir = path.Dir(dir) {
			ignored = rules.Ignore(dir, fileKind{isDir: true})
		}
		if ignored {
			continue
		}
		if files[name], err = source.ReadFile(full); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// fileKind is as much of a file as Helm's ignore rules look at.
type fileKind struct {
	fs.FileInfo
	isDir bool
}

func (k fileKind) IsDir() bool { return k.isDir }

func tarball(files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := writer.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(writer.Close(), zipped.Close())
	return packed.Bytes(), err
}
