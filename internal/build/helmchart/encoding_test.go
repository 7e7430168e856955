package helmchart

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestValuesAreDecodedOrRefusedByName(t *testing.T) {
	wide := func(mark unicode.BOMPolicy, text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
		return encoded
	}
	for _, c := range []struct{ reason, content, want string }{
		{"A mark tells the encoding.", wide(unicode.UseBOM, "a: x\r\n---\r\nb: é\r\n"), "map[a:x b:é]"},
		{"Without one, nothing is guessed.", wide(unicode.IgnoreBOM, "a: x\n"), "values.yaml: invalid YAML: line 1"},
		{"Latin-1 is not read with a byte replaced.", "{\"a\":\n\"caf\xe9\"}", "values.yaml: invalid YAML: line 2"},
		{"Ciphertext does not pass for values.", wide(unicode.UseBOM, "sops:\n  mac: ENC[AES256_GCM,data:x]\n"), "values.yaml: it is encrypted"},
	} {
		for _, archive := range []Archive{
			{Content: []byte(packChart("app", "values.yaml", c.content))},
			{Content: []byte(packChart("app", "prod-values.yaml", c.content)), ValuesFiles: []string{"prod-values.yaml"}},
		} {
			loaded, err := load(t, archive)
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprint(loaded.Values)
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("%s Got %s, want %s", c.reason, got, c.want)
			}
		}
	}
}

func TestOtherFilesOfAChartStayByteForByte(t *testing.T) {
	const binary = "\xff\xfe\x00\xd8\xe9"
	loaded, err := load(t, Archive{Content: []byte(packChart("app", "files/values.yaml", binary))})
	if err != nil || len(loaded.Files) != 1 || string(loaded.Files[0].Data) != binary {
		t.Errorf("got %+v, %v", loaded, err)
	}
}
