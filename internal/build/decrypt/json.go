package decrypt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
)

var byteOrderMark = []byte("\ufeff")

func (f *file) decryptJSON(ctx context.Context, path string, content []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, byteOrderMark)))
	decoder.UseNumber()
	value, err := readJSON(decoder)
	document, isObject := value.(sops.TreeBranch)
	if err != nil || !isObject {
		return nil, errors.New("the file is not a JSON object that sops wrote")
	}
	documents, err := f.open(ctx, sops.TreeBranches{document}, stores.MetadataOpts{})
	if err != nil {
		return nil, err
	}
	if payload, ok := binaryPayload(path, documents[0]); ok {
		addPayload(f.secrets, payload)
		return payload, nil
	}
	plain, err := json.MarshalIndent(orderedJSON{documents[0]}, "", "\t")
	if err != nil {
		return nil, errors.New("the decrypted file cannot be written as JSON")
	}
	return append(plain, '\n'), nil
}

// binaryPayload unwraps a file that was encrypted as a whole. That is stored as
// {"data": "..."}, which a .json file could also hold in its own right.
func binaryPayload(path string, document sops.TreeBranch) ([]byte, bool) {
	text, ok := lookUp(document, "data").(string)
	if !ok || len(document) != 1 {
		return nil, false
	}
	payload := []byte(text)
	holdsJSON := strings.ContainsAny(text, "{[") && json.Valid(payload)
	return payload, holdsJSON || !strings.HasSuffix(path, ".json")
}

// readJSON keeps the order of keys, on which the MAC depends.
func readJSON(decoder *json.Decoder) (any, error) {
	token, err := decoder.Token()
	switch token := token.(type) {
	case json.Number:
		if integer, err := token.Int64(); err == nil {
			return int(integer), nil
		}
		return token.Float64()
	case json.Delim:
		return readJSONCollection(decoder, token == '{')
	}
	return token, err
}

func readJSONCollection(decoder *json.Decoder, isObject bool) (any, error) {
	parts := []any{}
	for decoder.More() {
		part, err := readJSON(decoder)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err := decoder.Token(); err != nil || !isObject {
		return parts, err
	}
	object := make(sops.TreeBranch, len(parts)/2)
	for i := range object {
		object[i] = sops.TreeItem{Key: parts[2*i], Value: parts[2*i+1]}
	}
	return object, nil
}

// orderedJSON encodes a part of the library's tree.
type orderedJSON struct{ value any }

func (o orderedJSON) MarshalJSON() ([]byte, error) {
	switch value := o.value.(type) {
	case []any:
		items := make([]orderedJSON, 0, len(value))
		for _, item := range value {
			if !isComment(item) {
				items = append(items, orderedJSON{item})
			}
		}
		return json.Marshal(items)
	case sops.TreeBranch:
		entries := make([]string, len(value))
		for i, item := range value {
			key, keyErr := json.Marshal(item.Key)
			encoded, valueErr := json.Marshal(orderedJSON{item.Value})
			if err := errors.Join(keyErr, valueErr); err != nil {
				return nil, err
			}
			entries[i] = string(key) + ":" + string(encoded)
		}
		return []byte("{" + strings.Join(entries, ",") + "}"), nil
	}
	return json.Marshal(o.value)
}
