package tracker

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestDeletesData(t *testing.T) {
	const finalized = "metadata: {finalizers: [db.test/cleanup]}\n"
	for text, want := range map[string]bool{
		"spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}":                     true,
		"spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Delete}}": false,
		finalized + "spec: {deletionPolicy: Delete}":                                              true,
		finalized + "spec: {deletionPolicy: WipeOut}":                                             true,
		finalized + "spec: {databaseReclaimPolicy: delete}":                                       true,
		finalized + "spec: {deletionPolicy: Orphan}":                                              false,
		finalized + "spec: {deletionPolicy: {odd: 1}, action: Delete}":                            false,
		finalized + "spec: text":                                                                  false,
		"spec: {deletionPolicy: Delete}":                                                          false,
	} {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
			t.Fatal(err)
		}
		if got := DeletesData(obj); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
