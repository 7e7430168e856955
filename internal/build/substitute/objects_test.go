package substitute

import (
	"encoding/base64"
	"strings"
	"testing"

	"fairlead.dev/internal/redact"
)

func TestIdentityAndKeysAreSubstituted(t *testing.T) {
	t.Parallel()
	objects := parseObjects(t,
		"apiVersion: ${api}\nkind: ${kind}\nmetadata: {name: 'app-${n}', namespace: '${n}'}\n${field}: {'key-${n}': '${n}'}",
		service,
		"apiVersion: v1\nkind: Secret\nmetadata: {name: a, labels: {fairlead.dev/substitute: Disabled}}\nstringData: {a: '${unset}'}")
	before := objects[0].Hash()
	got, err := Apply(t.Context(), objects, vars{"api": "v1", "kind": "ConfigMap", "field": "data", "n": "1"}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := parseObjects(t, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app-1, namespace: '1'}\ndata: {key-1: '1'}")[0]
	if got[0].Hash() != want.Hash() || got[0].ID != want.ID || got[0].Origin != "apps/app.yaml" {
		t.Errorf("got %s: %v", got[0].Describe(), got[0].Content())
	}
	if objects[0].Hash() != before || got[1].Hash() != objects[1].Hash() || got[2].Hash() != objects[2].Hash() {
		t.Error("the input, an object without variables or one that opted out has changed")
	}
}

func TestBadInputIsNamed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		reason    string
		documents []string
		variables vars
		want      string
	}{
		{"an unset variable names itself and its place", []string{configMap + "data: {key: 'a ${HOST}'}"}, nil,
			`apps/app.yaml: ConfigMap/app: data.key: the variable "HOST" is not set`},
		{"a function needs its variable too", []string{configMap + "data: {key: '${HOST^^}'}"}, nil, `"HOST" is not set`},
		{"a message is not a default", []string{configMap + "data: {key: '${HOST:?required}'}"}, nil, `"HOST" is not set`},
		{"a defined name cannot have a hyphen", []string{configMap}, vars{"my-host": "a"}, `name "my-host" is invalid`},
		{"nor can a used one", []string{configMap + "data: {key: '$${not-this} ${my-host:=a}'}"}, nil, `data.key: the variable name "my-host" is invalid`},
		{"an open brace is malformed", []string{configMap + "data: {key: '${HOST'}"}, nil, "data.key: a ${...} expression is malformed"},
		{"the library would get this one wrong", []string{configMap + "data: {key: '${a:+b}'}"}, vars{"a": "x"}, "not supported"},
		{"expressions cannot overflow the stack", []string{configMap + "data: {key: '" + strings.Repeat("${a:=", 60_000) + "'}"}, nil, "more than 50000"},
		{"nested replacements cannot fill the memory", []string{configMap + "data: {key: '${a//x/${a//x/${a}}}'}"}, vars{"a": strings.Repeat("x", 1000)}, "larger than"},
		{"nor can repetition", []string{configMap + "data: {key: '" + strings.Repeat("${a}", 5) + "'}"}, vars{"a": strings.Repeat("x", 1<<20)}, "larger than"},
		{"one key must not replace another", []string{configMap + "data: {key: a, '${k}': b}"}, vars{"k": "key"}, `same as "${k}"`},
		{"a name must remain", []string{"apiVersion: v1\nkind: Pod\nmetadata: {name: '${x:=}'}"}, nil, "no metadata.name"},
		{"one object must not replace another", []string{configMap, strings.Replace(configMap, "app", "'${n}'", 1)}, vars{"n": "app"},
			"ConfigMap/app and apps/app.yaml: ConfigMap/${n} are both ConfigMap/app"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			_, err := Apply(t.Context(), parseObjects(t, tc.documents...), tc.variables, nil, nil)
			wantError(t, err, tc.want)
		})
	}
}

func TestWhatComesFromASecretIsSecret(t *testing.T) {
	t.Parallel()
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	variables := vars{"token": "hunter2-long", "list": "[first-item, other-item]", "b64": encode("decoded-text"), "public": "open-value"}
	secrets := &redact.Set{}
	secrets.Add(variables["token"], variables["list"], variables["b64"], "decrypted$$word")
	_, err := Apply(t.Context(), parseObjects(t,
		widget+"spec: {a: '${token^^}', b: '${x:=${token:1:6}}', c: '${list}', d: '${public^^}', e: decrypted$$word}",
		secret+"stringData: {url: 'db://u:${token}@host'}\ndata: {key: '${b64}'}"), variables, nil, secrets)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"HUNTER2-LONG", "unter2", "other-item", "decrypted$word", "decoded-text", encode("db://u:hunter2-long@host")} {
		if got := secrets.Text(text); got != redact.Mask {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
	if got := secrets.Text("OPEN-VALUE"); got != "OPEN-VALUE" {
		t.Errorf("a public value is shown as %q", got)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	t.Parallel()
	named := func(name string) string { return strings.Replace(configMap, "app", "'"+name+"'", 1) }
	for reason, documents := range map[string][]string{
		"a name may come from a secret":               {named("${token}"), named("${token,,}")},
		"a key may come from a secret":                {configMap + "data: {'${token:0:7}': '${unset}'}"},
		"a decrypted password may look like a syntax": {secret + "stringData: {key: 'a${hunter2-b'}"},
	} {
		secrets := &redact.Set{}
		secrets.Add("hunter2-long", "a${hunter2-b")
		_, err := Apply(t.Context(), parseObjects(t, documents...), vars{"token": "hunter2-long"}, nil, secrets)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", reason, err)
		}
	}
}
