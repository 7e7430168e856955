package ownership

import (
	"bytes"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
)

func TestWhichInputsAnAppHasYetToChange(t *testing.T) {
	object := func(data string) []manifest.Object {
		metadata := map[string]any{"namespace": values.Namespace, "name": values.Name}
		obj, err := manifest.New(map[string]any{"apiVersion": "v1", "kind": values.Kind, "metadata": metadata, "data": data}, "")
		if err != nil {
			t.Fatal(err)
		}
		return []manifest.Object{obj}
	}
	old, changed, mark := object("old"), object("new"), pack([]hash{hashOf(values)})
	for _, c := range []struct {
		why             string
		applied, wanted []manifest.Object
		previous        core.Declaration
		want            []byte
	}{
		{why: "it is as it was applied", applied: old, wanted: old},
		{why: "it has changed", applied: old, wanted: changed, want: mark},
		{why: "it is dropped", applied: old, want: mark},
		{why: "it was in place before a restart", wanted: old, previous: core.Declaration{Objects: mark}},
		{why: "it was pending before a restart", wanted: old, previous: core.Declaration{Objects: mark, PendingInputs: mark}, want: mark},
		{why: "the app has changed during a restart", wanted: old, previous: core.Declaration{Generation: 1, Objects: mark}, want: mark},
	} {
		d := &declaration{Declarer: Declarer{Applied: new(AppliedInputs), Recorded: func(manifest.ID) bool { return true }}, previous: c.previous}
		if c.applied != nil {
			d.pendingInputs(Build{Objects: c.applied, Applied: true})
		}
		if got := pack(d.pendingInputs(Build{Objects: c.wanted})); !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %x, want %x", c.why, got, c.want)
		}
	}
}
