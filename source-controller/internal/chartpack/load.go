package chartpack

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"

	helmarchive "helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"fairlead.dev/internal/source/artifact"
)

// local is one chart as it lies in the source.
type local struct {
	Metadata
	// path is its folder, or its archive if packed is set.
	path   string
	packed bool
	files  map[string][]byte
}

func load(source *artifact.Tree, name string) (*local, error) {
	chart := &local{path: name, packed: !source.IsDir(name), files: map[string][]byte{}}
	read := chart.readFolder
	if chart.packed {
		read = chart.readArchive
	}
	if err := read(source); err != nil {
		return nil, err
	}
	content, found := chart.files[metadataFile]
	if !found {
		return nil, fmt.Errorf("%s is not a chart: it has no %s", name, metadataFile)
	}
	var err error
	if chart.Metadata, err = parseMetadata(path.Join(name, metadataFile), content); err != nil {
		return nil, err
	}
	// Charts of apiVersion v1 list their dependencies here.
	if listed, err := chart.dependenciesIn("requirements.yaml"); err != nil {
		return nil, err
	} else if listed != nil {
		chart.Dependencies = listed
	}
	return chart, nil
}

func (c *local) dependenciesIn(name string) ([]Dependency, error) {
	var list struct {
		Dependencies []Dependency `json:"dependencies"`
	}
	err := decode(path.Join(c.path, name), c.files[name], &list)
	return list.Dependencies, err
}

func (c *local) readArchive(source *artifact.Tree) error {
	content, err := source.ReadFile(c.path)
	if err != nil {
		return err
	}
	// Unlike Helm's reader, this bounds headers too.
	if _, err := Inspect(bytes.NewReader(content)); err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	files, err := helmarchive.LoadArchiveFiles(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	for _, file := range files {
		c.files[file.Name] = file.Data
	}
	return nil
}

func (c *local) readFolder(source *artifact.Tree) error {
	rules := ignore.Empty()
	if name := path.Join(c.path, ignore.HelmIgnore); source.Exists(name) {
		content, err := source.ReadFile(name)
		if err != nil {
			return err
		}
		if rules, err = ignore.Parse(bytes.NewReader(content)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	rules.AddDefaults()
	return c.walk(source, rules, ".")
}

func (c *local) walk(source *artifact.Tree, rules *ignore.Rules, folder string) error {
	children, err := source.ReadDir(path.Join(c.path, folder))
	if err != nil {
		return err
	}
	for _, child := range children {
		name := path.Join(folder, child)
		isDir := source.IsDir(path.Join(c.path, name))
		switch {
		case rules.Ignore(name, kindOnly{isDir: isDir}):
		case isDir:
			err = c.walk(source, rules, name)
		default:
			c.files[name], err = source.ReadFile(path.Join(c.path, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// kindOnly answers the one question that Helm's ignore rules ask about a file.
type kindOnly struct {
	fs.FileInfo
	isDir bool
}

func (k kindOnly) IsDir() bool { return k.isDir }
