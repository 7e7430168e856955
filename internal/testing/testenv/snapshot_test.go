package testenv_test

import (
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

func TestARestoreBringsBackTheSnapshot(t *testing.T) {
	t.Parallel()
	own, err := testenv.Start(testenv.WithoutCRDs())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(own.Stop)
	s := own.Space(t)
	s.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: before, namespace: '@NS@'}, data: {value: old}}")
	version := s.Live("ConfigMap/before").GetResourceVersion()
	snapshot, err := own.Cluster.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	s.Patch("ConfigMap/before", "test", "data: {value: new}")
	s.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: after, namespace: '@NS@'}}")

	if err := own.Cluster.Restore(t.Context(), snapshot); err != nil {
		t.Fatal(err)
	}
	s.WantField("ConfigMap/before", "data.value", "old")
	s.WantField("ConfigMap/before", "metadata.resourceVersion", version)
	s.WantAbsent("ConfigMap/after")
}
