package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"path"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"

	"fairlead.dev/internal/text/yamlfile"
)

// kustomize compares every object with every other, so its time grows with their square. Where no
// step depends on the other objects, it is run on a few at a time, which gives the same result.
const batchSize = 40

// stagedFolder is a kustomization as kustomize gets it.
type stagedFolder struct {
	types.Kustomization
	file string
}

// stagedObject is one document of a file of manifests.
type stagedObject struct {
	name string
	// mentions are the names that it may refer to other objects by.
	mentions []string
}

// locate returns the overlay's path for an entry of the kustomization in dir.
func locate(dir, reference string) string {
	if path.IsAbs(reference) {
		return reference
	}
	return path.Join(dir, reference)
}

func (b *build) describeForBatches(file string, objects []*yaml.Node) {
	described := make([]stagedObject, len(objects))
	for i, object := range objects {
		described[i] = stagedObject{yamlfile.String(object, "metadata", "name"), mentionsIn(object, nil)}
	}
	b.stagedObjects[file] = described
}

// mentionsIn looks at maps alone: with no name changed, only a reference that can hold a namespace is ever rewritten.
func mentionsIn(node *yaml.Node, found []string) []string {
	if name := yamlfile.String(node, "name"); name != "" {
		found = append(found, name)
	}
	for _, child := range node.Content {
		found = mentionsIn(child, found)
	}
	return found
}

// treatsObjectsAlone lists what is allowed, so that a field which kustomize gains is not. Patches are judged one by one.
func treatsObjectsAlone(k types.Kustomization) bool {
	customLabels := slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
	k.TypeMeta, k.MetaData, k.Resources, k.Components = types.TypeMeta{}, nil, nil, nil
	k.Patches, k.PatchesJson6902 = nil, nil
	k.Namespace, k.Labels, k.CommonLabels, k.CommonAnnotations, k.Images = "", nil, nil, nil, nil
	return !customLabels && reflect.DeepEqual(k, types.Kustomization{})
}

// batching splits a build.
type batching struct {
	// batchOf gives a name the batch of all objects that mention it.
	batchOf map[string]int
	// patches are described by their paths.
	patches map[string]stagedObject
	// whole holds the files of the whole build.
	whole map[string][]byte
}

// planBatches returns nil if the build cannot be split.
func (b *build) planBatches() *batching {
	if len(b.declarations) <= 2*batchSize {
		return nil
	}
	plan := &batching{patches: map[string]stagedObject{}, whole: b.overlay.files}
	objects := slices.Concat(slices.Collect(maps.Values(b.stagedObjects))...)
	var mentionedAnywhere []string
	for _, folder := range b.stagedFolders {
		if !treatsObjectsAlone(folder.Kustomization) {
			return nil
		}
		for _, patch := range slices.Concat(folder.Patches, folder.PatchesJson6902) {
			described, keepsNames := b.describePatch(patch)
			if !keepsNames {
				return nil
			}
			if plan.patches[patch.Path] = described; described.name != "" {
				objects = append(objects, described)
			} else {
				mentionedAnywhere = append(mentionedAnywhere, described.mentions...)
			}
		}
	}
	plan.batchOf = batchOfNames(objects)
	for _, name := range mentionedAnywhere {
		if _, exists := plan.batchOf[name]; exists {
			return nil
		}
	}
	return plan
}

func batchOfNames(objects []stagedObject) map[string]int {
	count, linked := map[string]int{}, map[string][]string{}
	for _, object := range objects {
		count[object.name]++
	}
	for _, object := range objects {
		for _, name := range object.mentions {
			if count[name] > 0 {
				linked[name], linked[object.name] = append(linked[name], object.name), append(linked[object.name], name)
			}
		}
	}
	batchOf, batch, size := map[string]int{}, 0, 0
	for _, first := range slices.Sorted(maps.Keys(count)) {
		if _, placed := batchOf[first]; !placed && size >= batchSize {
			batch, size = batch+1, 0
		}
		for open := []string{first}; len(open) > 0; open = open[1:] {
			if _, placed := batchOf[open[0]]; !placed {
				batchOf[open[0]], size, open = batch, size+count[open[0]], append(open, linked[open[0]]...)
			}
		}
	}
	return batchOf
}

// runInBatches reports false if the build has to be run whole. So does one that kustomize fails, for its message.
func (b *build) runInBatches(dir string) (documents []Document, done bool, err error) {
	plan := b.planBatches()
	if plan == nil {
		return nil, false, nil
	}
	batches := map[int]map[string][]byte{}
	for _, batch := range plan.batchOf {
		if batches[batch] == nil {
			batches[batch] = map[string][]byte{}
		}
	}
	for file, objects := range b.stagedObjects {
		// The encoder indents all else that could look like a separator.
		texts := bytes.Split(b.overlay.files[file], []byte("\n---\n"))
		if len(objects) > 0 && len(texts) != len(objects) {
			return nil, false, nil
		}
		for i, object := range objects {
			batch := plan.batchOf[object.name]
			batches[batch][file] = append(append(batches[batch][file], texts[i]...), "\n---\n"...)
		}
	}
	var built yamlfile.Size
	defer func() { b.overlay.files = plan.whole }()
	for batch, files := range batches {
		b.overlay.files = files
		if _, err := b.stageForBatch(dir, plan, batch); err != nil {
			return nil, false, nil
		}
		some, err := b.run(dir, krusty.ReorderOptionNone, &built)
		if err != nil {
			_, aboutOneObject := errors.AsType[*yamlfile.Error](err)
			return nil, aboutOneObject, err
		}
		documents = append(documents, some...)
	}
	return documents, sortAsKustomize(documents), nil
}

// stageForBatch stages a kustomization with only those resources and patches that concern the batch.
func (b *build) stageForBatch(dir string, plan *batching, batch int) (holdsObjects bool, err error) {
	folder, kept := b.stagedFolders[dir], []string(nil)
	for i, reference := range slices.Concat(folder.Resources, folder.Components) {
		at := locate(dir, reference)
		_, needed := b.overlay.files[at]
		if _, isFolder := b.stagedFolders[at]; isFolder {
			if needed, err = b.stageForBatch(at, plan, batch); err != nil {
				return false, err
			}
		}
		// A Component among the resources stays, for kustomize to refuse.
		misplaced := i < len(folder.Resources) && b.stagedFolders[at].Kind == types.ComponentKind
		if holdsObjects = holdsObjects || needed || misplaced; misplaced || needed && i < len(folder.Resources) {
			kept = append(kept, reference)
		}
	}
	for _, patches := range []*[]types.Patch{&folder.Patches, &folder.PatchesJson6902} {
		all := *patches
		*patches = nil
		for _, patch := range all {
			if name := plan.patches[patch.Path].name; name == "" || plan.batchOf[name] == batch {
				*patches, b.overlay.files[patch.Path] = append(*patches, patch), plan.whole[patch.Path]
				// A patch whose object is missing stays, for kustomize to refuse.
				holdsObjects = holdsObjects || name != ""
			}
		}
	}
	if folder.Resources = kept; holdsObjects || folder.Kind == types.ComponentKind {
		err = b.overlay.putKustomization(folder.file, folder.Kustomization)
	}
	return holdsObjects, err
}

// sortAsKustomize reports false if two objects are the same, as two Namespaces are once both are renamed.
func sortAsKustomize(documents []Document) bool {
	seen := map[[2]string]bool{}
	for _, document := range documents {
		key := [2]string{document.kind.String(), document.name}
		if seen[key] {
			return false
		}
		seen[key] = true
	}
	slices.SortFunc(documents, func(a, b Document) int {
		switch {
		case a.kind == b.kind:
			return cmp.Compare(a.name, b.name)
		case a.kind.IsLessThan(b.kind):
			return -1
		}
		return 1
	})
	return true
}
