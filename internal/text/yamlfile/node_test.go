package yamlfile

import (
	"runtime"
	"strings"
	"testing"
)

func TestEncodingManyDocumentsTakesTheMemoryOfOne(t *testing.T) {
	document := "l:\n" + strings.Repeat("  - a\n", 200)
	stream := document + strings.Repeat("---\n"+document, 2000)
	documents, err := new(Parser).Parse("a.yaml", []byte(stream))
	if err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	text, err := Encode(documents...)
	runtime.ReadMemStats(&after)
	// HeapSys is the most that the heap has ever held.
	if grown := (int64(after.HeapSys) - int64(before.HeapSys)) >> 20; grown > 250 {
		t.Errorf("the heap grew by %d MiB", grown)
	}
	if err != nil || string(text) != stream {
		t.Errorf("got %.100q, %v", text, err)
	}
}
