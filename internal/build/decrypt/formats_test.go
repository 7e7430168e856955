package decrypt

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fairlead.dev/internal/text/sopsfile"
)

const richYAML = `# top

# above a
a: text # beside a
numbers: [1, 1.20, 1e30, -0, 0644, 9007199254740993]
looksTyped: ["1", "true", "yes", "null", ""]
nothing: null
when: 2024-01-02T03:04:05Z
empty: {list: [], map: {}}
base: &base
  k: v
copy: *base
merged:
  <<: *base
list:
  # above one
  - one # beside one
  # above two
  - name: two
    # inside two
    value: |
      line 1
        ---
      line 3
  - - nested
  # after the list
map: # beside map
  # above b
  b: "tab\there, é, \U0001F600, trailing "
  # after b

c_unencrypted: public
# last
`

const commentedYAML = `# sops:enc
a: hidden
b: shown
c: hidden # sops:enc
list:
  - shown
  # sops:enc
  - hidden
# sops:enc
map:
  d: hidden
`

func TestOutputEqualsThatOfSOPS(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	for _, tc := range []struct {
		reason, name, plain, rule string
	}{
		{"YAML keeps its types and comments", "a.yaml", richYAML, ""},
		{"part of a file may be encrypted", "a.yaml", richYAML, "encrypted_regex: ^(list|map)$"},
		{"the MAC may cover only that part", "a.yaml", richYAML, "encrypted_regex: ^list$, mac_only_encrypted: true"},
		{"comments may choose what is encrypted", "a.yaml", commentedYAML, "encrypted_comment_regex: 'sops:enc'"},
		{"comments may choose what is not", "a.yaml", commentedYAML, "unencrypted_comment_regex: 'sops:enc'"},
		{"documents share one MAC", "a.yml", secretManifest + "---\n# second\nkind: Namespace\n---\n" + secretManifest, "encrypted_regex: ^stringData$"},
		{"JSON keeps its order", "a.json", `{"z": [1, 2.5, true, null, {"y": "<é>"}, [], {}], "a": 12345678901, "data": "x"}`, ""},
		{"JSON may have data as its only key", "a.json", `{"data": "text"}`, ""},
		{"dotenv keeps comments, quotes and escapes", "a.env", "# note\nA=1\nB=\"x=y\"\nC=one\\ntwo\nEMPTY=\n", ""},
		{"dotenv keeps a CR that was encrypted", "a.env", "A=1\r\nB=2\r\n", ""},
		{"INI keeps sections and comments", "a.ini", "top = 1\n; about db\n[db]\n# about user\nuser = me\npass = `a#b`\n[empty]\n[db]\nx = y\n", ""},
		{"a binary file keeps every byte", "a.bin", "\x00\xff\xfe\r\nno newline", ""},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			config := writeFile(t, t.TempDir(), "rules.yaml", "creation_rules: [{age: "+key.public()+", "+tc.rule+"}]")
			encrypted := runSOPS(t, []string{"SOPS_CONFIG=" + config}, "encrypt", tc.name, tc.plain)
			if !sopsfile.IsEncrypted([]byte(encrypted)) {
				t.Fatalf("not recognised:\n%s", encrypted)
			}
			want := runSOPS(t, []string{"SOPS_AGE_KEY=" + key.String()}, "decrypt", tc.name, encrypted)
			wantPlain(t, key.decryptor(), tc.name, encrypted, want)
		})
	}
}

func TestContentDecidesTheFormat(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	for _, tc := range []struct{ reason, name, format, plain string }{
		{"dotenv needs no extension", "env.enc", "dotenv", "A=1\n"},
		{"YAML needs no extension", "values.enc", "yaml", "a: 1\n"},
		{"JSON needs no extension", "config.enc", "json", "{\n\t\"a\": 1\n}\n"},
		{"a .env file may be encrypted as a whole", "a.env", "binary", "A=1\n\nB=2"},
		{"so may a .yaml file", "a.yaml", "binary", "a:   1"},
		{"so may a .json file", "a.json", "binary", `{"a":1}`},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			t.Parallel()
			encrypted := key.encrypt(t, tc.name, tc.plain, "--input-type="+tc.format, "--output-type="+tc.format)
			wantPlain(t, key.decryptor(), tc.name, encrypted, tc.plain)
		})
	}
}

func TestStreamOfSeparateFiles(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	const plain = "# kept as it is\nkind:   Namespace\n"
	other := strings.ReplaceAll(secretManifest, "database", "cache")
	encrypted := []string{plain, key.encrypt(t, "a.yaml", secretManifest, onlyData), plain, key.encrypt(t, "b.yaml", other)}
	want := []string{plain, secretManifest, plain, other}
	wantPlain(t, key.decryptor(), "all.yaml", strings.Join(encrypted, "---\n"), strings.Join(want, "---\n"))
	wantPlain(t, key.decryptor(), "plain.yaml", plain, plain)
}

func TestLineEndsOfACheckoutDoNotMatter(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	for name, plain := range map[string]string{"a.yaml": secretManifest, "a.env": "A=1\n", "a.ini": "[s]\na = 1\n", "a.bin": "a\nb"} {
		wantPlain(t, key.decryptor(), name, strings.ReplaceAll(key.encrypt(t, name, plain), "\n", "\r\n"), plain)
	}
}

func TestOnlyEncryptedValuesBecomeSecrets(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	encoded := base64.StdEncoding.EncodeToString([]byte("decoded-token"))
	plain := secretManifest + "    # a remark\n    pin: 90210\ndata:\n    token: " + encoded + "\n"
	secrets := wantPlain(t, key.decryptor(), "a.yaml", key.encrypt(t, "a.yaml", plain, onlyData), plain)
	want := slices.Sorted(slices.Values([]string{password, "90210", encoded, "decoded-token"}))
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(secrets.Values()))); diff != "" {
		t.Error(diff)
	}
}

func TestValuesInsideAPayloadBecomeSecrets(t *testing.T) {
	t.Parallel()
	key := newAgeKey()
	for _, payload := range []string{"A=" + password + "\nB=2\n", "[s]\na = \"" + password + "\"\n", `{"a": ["` + password + `"]}`} {
		secrets := wantPlain(t, key.decryptor(), "a.bin", key.encrypt(t, "a.bin", payload), payload)
		if got := secrets.Text("invalid value " + password); got != "invalid value ***" {
			t.Errorf("%q: got %q", payload, got)
		}
	}
}
