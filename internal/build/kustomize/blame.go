package kustomize

import (
	"errors"
	"maps"
	"math/bits"
	"sort"
	"time"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/krusty"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/text/yamlfile"
)

// idleJSONPatch changes nothing. kustomize refuses one with no operation.
const idleJSONPatch = `[{"op": "copy", "from": "/kind", "path": "/kind"}]`

// stagedPatch is a patch in the overlay, and where it was written.
type stagedPatch struct {
	name string
	file string
	line int
}

// addPatch stages a patch and returns its path. Patches are added in the order in which they run.
func (b *build) addPatch(file string, line int, text []byte) string {
	name := b.overlay.add(file, text)
	b.patches = append(b.patches, stagedPatch{name: name, file: file, line: line})
	return name
}

// blamePatch locates a failure at the patch that brings it about. kustomize
// does not say which, so it bisects, building again with later patches idle.
func (b *build) blamePatch(failure error, dir string, order krusty.ReorderOption) error {
	// The failure itself says more than a refusal for taking too long would.
	runs := time.Duration(2 + bits.Len(uint(len(b.patches))))
	if len(b.patches) == 0 || errors.Is(failure, errDuplicate) || runs*time.Since(b.started) > limits.BuildTime.Get()/2 {
		return failure
	}
	failsWith := func(count int) bool {
		defer b.idlePatches(b.patches[count:])()
		_, err := b.run(dir, order, &yamlfile.Size{})
		return err != nil && err.Error() == failure.Error()
	}
	if failsWith(0) {
		return failure
	}
	patch := b.patches[sort.Search(len(b.patches)-1, func(i int) bool { return failsWith(i + 1) })]
	return &yamlfile.Error{Path: patch.file, Line: patch.line, Err: failure}
}

func (b *build) idlePatches(patches []stagedPatch) (restore func()) {
	texts := make(map[string][]byte, len(patches))
	for _, patch := range patches {
		texts[patch.name] = b.overlay.files[patch.name]
		b.overlay.files[patch.name] = nil
		if isJSONPatch(texts[patch.name]) {
			b.overlay.files[patch.name] = []byte(idleJSONPatch)
		}
	}
	return func() { maps.Copy(b.overlay.files, texts) }
}

func isJSONPatch(text []byte) bool {
	documents, _ := new(yamlfile.Parser).Parse("", text)
	return len(documents) > 0 && documents[0].Kind == yaml.SequenceNode
}
