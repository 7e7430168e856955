package yamlfile

import (
	"errors"
	"testing"
)

func FuzzAFileIsReadOrRefusedByName(f *testing.F) {
	for _, seed := range []string{
		"a: 1\n---\n- b\n- {c, d}\n", "a: &x {b: 1}\nc: {<<: *x}", "&a [*a]", "? a\n? b", "- - - a", "-\u2028-\u2028", `{"a": "\ud83d\ude00"}`, "\xff\xfea\x00:\x00", "a: |\n  b\n", "a: [",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		text, refusal := Text("f", content)
		if refusal != nil {
			return
		}
		if _, err := new(Parser).Parse("file", text); err != nil {
			if located, found := errors.AsType[*Error](err); !found || located.Path != "file" {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		if err := Check(text); err != nil {
			t.Errorf("Check refuses what Parse takes: %v", err)
		}
		documents, _ := decode(text)
		for _, document := range documents {
			if size, _ := SizeOf(document); size.Values > int64(1+3*Separators(text)) {
				t.Errorf("%d separators announce %d values", Separators(text), size.Values)
			}
		}
	})
}
