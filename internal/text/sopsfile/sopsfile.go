// Package sopsfile recognises files that SOPS encrypted, without linking the
// sops library or needing a key.
package sopsfile

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Format is the syntax of an encrypted file.
type Format int

// SOPS stores a binary file as JSON.
const (
	Plain Format = iota
	YAML
	JSON
	Dotenv
	INI
)

// ValuePrefix starts every encrypted value, the MAC included.
const ValuePrefix = "ENC[AES256_GCM,"

// IsEncrypted reports whether content is a SOPS file, or a YAML stream with a
// SOPS document in it. A file that only embeds one in a value is not.
func IsEncrypted(content []byte) bool {
	return FormatOf(content) != Plain
}

// FormatOf returns the syntax of a SOPS file, and Plain for any other file.
func FormatOf(content []byte) Format {
	if !bytes.Contains(content, []byte(ValuePrefix)) {
		return Plain
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	switch {
	case hasJSONMetadata(content):
		return JSON
	case slices.ContainsFunc(Documents(content), hasYAMLMetadata):
		return YAML
	}
	return flatFormat(content)
}

// Documents cuts a YAML stream before each "---" line. Joined, the parts give
// content again.
func Documents(content []byte) [][]byte {
	var documents [][]byte
	start, offset := 0, 0
	for line := range bytes.Lines(content) {
		if offset > start && startsDocument(line) {
			documents = append(documents, content[start:offset])
			start = offset
		}
		offset += len(line)
	}
	return append(documents, content[start:])
}

func startsDocument(line []byte) bool {
	rest, found := bytes.CutPrefix(line, []byte("---"))
	return found && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n"))
}

// isMetadataKey takes either key, so that a file which lost one is still not
// mistaken for plain text.
func isMetadataKey(key string) bool {
	return key == "mac" || key == "lastmodified"
}

func hasJSONMetadata(content []byte) bool {
	var top, metadata map[string]json.RawMessage
	if json.Unmarshal(content, &top) != nil || json.Unmarshal(top["sops"], &metadata) != nil {
		return false
	}
	for key := range metadata {
		if isMetadataKey(key) {
			return true
		}
	}
	return false
}

// hasYAMLMetadata goes by indentation, so it also recognises a document that no
// longer parses.
func hasYAMLMetadata(document []byte) bool {
	if startsDocument(document) {
		document = document[len("---"):]
	}
	rootIndent, inMetadata := -1, false
	offset := 0
	for line := range bytes.Lines(document) {
		offset += len(line)
		text := bytes.TrimSpace(line)
		if len(text) == 0 || text[0] == '#' {
			continue
		}
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		if rootIndent < 0 {
			if hasJSONMetadata(document[offset-len(line):]) {
				return true
			}
			rootIndent = indent
		}
		key, value := cutEntry(text, ":")
		if indent == 0 || indent == rootIndent {
			inMetadata = key == "sops"
			if inMetadata && bytes.HasPrefix(value, []byte("{")) && bytes.Contains(value, []byte(ValuePrefix)) {
				return true
			}
		} else if inMetadata && isMetadataKey(key) {
			return true
		}
	}
	return false
}

func flatFormat(content []byte) Format {
	inMetadata := false
	for line := range bytes.Lines(content) {
		line = bytes.TrimRight(line, " \t\r\n")
		key, _ := cutEntry(line, "=")
		switch {
		case bytes.HasPrefix(line, []byte("sops_mac=")), bytes.HasPrefix(line, []byte("sops_lastmodified=")):
			return Dotenv
		case bytes.HasPrefix(line, []byte("[")):
			inMetadata = string(line) == "[sops]"
		case inMetadata && isMetadataKey(key):
			return INI
		}
	}
	return Plain
}

func cutEntry(line []byte, separator string) (key string, value []byte) {
	before, after, found := bytes.Cut(line, []byte(separator))
	if !found {
		return "", nil
	}
	return string(bytes.Trim(before, " \t\"'")), bytes.TrimSpace(after)
}
