package sopsfile

import (
	"bytes"
	"strings"
	"testing"
)

// Package decrypt tests the same against files that sops wrote.
func TestFormatOf(t *testing.T) {
	const (
		value    = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"
		yamlFile = "a: " + value + "\nsops:\n    age:\n        - enc: |\n            -----BEGIN\n    mac: " + value + "\n"
		jsonFile = `{"data": "` + value + `", "sops": {"mac": "` + value + `"}}`
		envFile  = "A=" + value + "\nsops_mac=" + value + "\n"
		iniFile  = "[db]\na = " + value + "\n\n[sops]\nmac     = " + value + "\n"
	)
	embed := func(file string) string {
		return "kind: ConfigMap\ndata:\n  file: |\n    " + strings.ReplaceAll(file, "\n", "\n    ")
	}
	for _, tc := range []struct {
		reason, content string
		want            Format
	}{
		{"YAML has its metadata under a top-level key", yamlFile, YAML},
		{"one encrypted document is enough", "a: b\n---\n" + yamlFile + "--- # last\nc: d\n", YAML},
		{"a document in a YAML stream may be JSON", "a: b\n---\n" + jsonFile, YAML},
		{"a checkout may have changed the line ends", "\ufeff" + strings.ReplaceAll(yamlFile, "\n", "\r\n"), YAML},
		{"a formatter may have put the metadata on one line", "a: b\nsops: {mac: '" + value + "'}\n", YAML},
		{"a file that lost its MAC is still ciphertext", "a: " + value + "\nsops:\n  lastmodified: x\n", YAML},
		{"JSON is also the form of a binary file", jsonFile, JSON},
		{"dotenv has its metadata under a prefix", envFile, Dotenv},
		{"INI has its metadata in a section", iniFile, INI},
		{"an empty file is plain", "", Plain},
		{"the rules of sops are not encrypted", "creation_rules:\n  - encrypted_regex: ^data$\n", Plain},
		{"a Kustomization only names the provider", "spec:\n  decryption:\n    provider: sops\n", Plain},
		{"a chart may have a value named sops", "# like " + value + "\nsops:\n  enabled: true\nnic:\n  mac: x\n", Plain},
		{"embedded YAML is a value", embed(yamlFile), Plain},
		{"embedded JSON is a value", embed(jsonFile), Plain},
		{"embedded dotenv is a value", embed(envFile), Plain},
		{"embedded INI is a value", embed(iniFile), Plain},
	} {
		content := []byte(tc.content)
		if got := FormatOf(content); got != tc.want || IsEncrypted(content) != (tc.want != Plain) {
			t.Errorf("%s: got format %d, want %d", tc.reason, got, tc.want)
		}
		if joined := bytes.Join(Documents(content), nil); string(joined) != tc.content {
			t.Errorf("%s: the documents join to %q", tc.reason, joined)
		}
	}
}
