package kustomize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text/yamlfile"
)

// stagePlugins stages an entry of generators, transformers or validators:
// inline YAML, a file or a folder, whose configurations can name more paths.
func (f *folder) stagePlugins(entry string) (string, error) {
	if isInline(entry) {
		documents, err := f.parser.Parse("an inline plugin", []byte(entry))
		if err != nil {
			return "", f.inline(entry, err)
		}
		text, err := f.stagePluginDocuments("an inline plugin", f.file, documents)
		return string(text), f.inline(entry, err)
	}
	in, err := f.resolve(entry)
	if err != nil {
		return "", err
	}
	if in.url == "" && f.source.kind(in.name) == artifact.Dir {
		return f.stagePluginFolder(in.name)
	}
	documents, err := f.documents(in)
	if err != nil {
		return "", err
	}
	text, err := f.stagePluginDocuments(in.name, in.name, documents)
	if err != nil {
		return "", err
	}
	return f.stageInPlace(entry, in, text), nil
}

func (f *folder) stagePluginDocuments(label, origin string, documents []*yaml.Node) ([]byte, error) {
	objects, err := objectsIn(label, documents)
	if err != nil {
		return nil, err
	}
	configs := make([]declaredPlugin, len(objects))
	for i, object := range objects {
		configs[i].origin = origin
		if err := object.Decode(&configs[i].config); err != nil {
			return nil, yamlfile.Errorf(label, object.Line, "%w", err)
		}
	}
	return f.stagePluginConfigs(configs)
}

// stagePluginFolder builds the folder first, because its patches can change
// which paths the configurations name.
func (f *folder) stagePluginFolder(dir string) (string, error) {
	if err := f.stageFolder(dir, nil); err != nil {
		return "", err
	}
	wrapper := f.overlay.reserve(dir)
	err := f.overlay.putKustomization(path.Join(wrapper, konfig.DefaultKustomizationFileName()), types.Kustomization{
		Resources: []string{"../.." + mounted(dir)},
		// A build would drop configurations that are marked as local.
		CommonAnnotations: map[string]string{konfig.IgnoredByKustomizeAnnotation: "false"},
	})
	if err != nil {
		return "", err
	}
	documents, err := f.run(wrapper, krusty.ReorderOptionNone, &yamlfile.Size{})
	if err != nil {
		return "", err
	}
	configs := make([]declaredPlugin, len(documents))
	for i, document := range documents {
		configs[i].origin = document.Origin
		if configs[i].config, err = document.Content(); err != nil {
			return "", err
		}
	}
	text, err := f.stagePluginConfigs(configs)
	return f.overlay.add(dir, text), err
}

// declaredPlugin is a plugin's configuration and the file that holds it.
type declaredPlugin struct {
	config map[string]any
	origin string
}

func (f *folder) stagePluginConfigs(configs []declaredPlugin) ([]byte, error) {
	var texts [][]byte
	for _, plugin := range configs {
		if err := f.stagePlugin(plugin.config, plugin.origin); err != nil {
			return nil, err
		}
		text, err := json.Marshal(plugin.config)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return bytes.Join(texts, []byte("\n---\n")), nil
}

// pluginConfig is the configuration of a built-in generator or transformer.
type pluginConfig map[string]any

func (f *folder) stagePlugin(config pluginConfig, origin string) error {
	kind, _ := config["kind"].(string)
	if config["apiVersion"] != konfig.BuiltinPluginApiVersion || strings.HasSuffix(kind, "List") {
		return fmt.Errorf("%s is a plugin, and plugins are disabled: only kustomize's built-in generators and transformers run", kind)
	}
	switch kind {
	case "HelmChartInflationGenerator":
		return errHelmCharts
	case "ConfigMapGenerator", "SecretGenerator":
		var args types.GeneratorArgs
		metadata, _ := config["metadata"].(map[string]any)
		name, _ := metadata["name"].(string)
		return config.edit(map[string]any{"files": &args.FileSources, "envs": &args.EnvSources, "literals": &args.LiteralSources, "options": &args.Options}, func() error {
			return f.stageGenerator(&args, declaration{kind: strings.TrimSuffix(kind, "Generator"), name: name, file: origin})
		})
	case "PatchTransformer":
		var patch types.Patch
		return config.edit(map[string]any{"path": &patch.Path, "patch": &patch.Patch}, func() error { return f.stagePatch(&patch, trimmed) })
	case "PatchJson6902Transformer":
		var patch types.Patch
		return config.edit(map[string]any{"path": &patch.Path, "jsonOp": &patch.Patch}, func() error { return f.stagePatch(&patch, verbatim) })
	case "PatchStrategicMergeTransformer":
		return f.stageMergePlugin(config)
	case "ReplacementTransformer":
		var replacements []types.ReplacementField
		return config.edit(map[string]any{"replacements": &replacements}, func() error { return f.stageReplacements(replacements) })
	case "ValueAddTransformer":
		return f.stageValuePlugin(config)
	}
	return nil
}

func (f *folder) stageMergePlugin(config pluginConfig) error {
	var paths []string
	var inline string
	return config.edit(map[string]any{"paths": &paths, "patches": &inline}, func() error {
		var all []string
		for _, entry := range paths {
			staged, err := f.stageMergePatches(entry)
			if err != nil {
				return err
			}
			all = append(all, staged...)
		}
		paths = all
		_, err := f.parsePatch(inlinePatch, inline, nil)
		return err
	})
}

func (f *folder) stageValuePlugin(config pluginConfig) error {
	var file, value string
	return config.edit(map[string]any{"targetFilePath": &file, "value": &value}, func() (err error) {
		if value == "" && f.dir == "." {
			return errors.New("a ValueAddTransformer at the source's root needs a value, since the root has no name")
		}
		if file != "" {
			file, err = f.stageConfig(file)
		}
		return err
	})
}

// edit decodes the named fields into their pointers, calls change, and stores
// them again. kustomize matches keys in any case, so no other spelling may stay.
func (c pluginConfig) edit(fields map[string]any, change func() error) error {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		for name, pointer := range fields {
			if !strings.EqualFold(key, name) {
				continue
			}
			if text, err := json.Marshal(c[key]); err != nil || json.Unmarshal(text, pointer) != nil {
				return fmt.Errorf("the field %s of a %s has the wrong type", key, c["kind"])
			}
			delete(c, key)
		}
	}
	maps.Copy(c, fields)
	return change()
}
