package decrypt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/stores"
	"gopkg.in/ini.v1"
)

var iniOptions = ini.LoadOptions{AllowNonUniqueSections: true}

func (f *file) decryptDotenv(ctx context.Context, content []byte) ([]byte, error) {
	document, err := readDotenv(string(bytes.TrimPrefix(content, byteOrderMark)))
	if err != nil {
		return nil, err
	}
	documents, err := f.open(ctx, sops.TreeBranches{document}, stores.MetadataOpts{Flatten: stores.MetadataFlattenFull})
	if err != nil {
		return nil, err
	}
	var plain []byte
	for _, item := range documents[0] {
		if comment, ok := item.Key.(sops.Comment); !ok {
			plain = fmt.Appendf(plain, "%s=%s\n", item.Key, strings.ReplaceAll(stores.ValToString(item.Value), "\n", `\n`))
		} else if !encryptedValue.MatchString(comment.Value) {
			plain = fmt.Appendf(plain, "#%s\n", comment.Value)
		}
	}
	return plain, nil
}

func readDotenv(content string) (sops.TreeBranch, error) {
	// sops ends its own lines in LF, so a CR there comes from a checkout.
	if strings.HasSuffix(content, "\r\n") {
		content = strings.ReplaceAll(content, "\r\n", "\n")
	}
	var document sops.TreeBranch
	for i, line := range strings.Split(content, "\n") {
		if comment, ok := strings.CutPrefix(line, "#"); ok {
			document = append(document, sops.TreeItem{Key: sops.Comment{Value: comment}})
		} else if key, value, ok := strings.Cut(line, "="); ok {
			document = append(document, sops.TreeItem{Key: key, Value: strings.ReplaceAll(value, `\n`, "\n")})
		} else if line != "" {
			return nil, fmt.Errorf("line %d is not KEY=value", i+1)
		}
	}
	return document, nil
}

func (f *file) decryptINI(ctx context.Context, content []byte) ([]byte, error) {
	source, err := ini.LoadSources(iniOptions, content)
	if err != nil {
		return nil, errors.New("the file is not valid INI")
	}
	var document sops.TreeBranch
	for _, section := range source.Sections() {
		entries := iniComment(section.Comment)
		for _, key := range section.Keys() {
			entries = append(entries, sops.TreeItem{Key: key.Name(), Value: key.Value()})
			entries = append(entries, iniComment(key.Comment)...)
		}
		document = append(document, sops.TreeItem{Key: section.Name(), Value: entries})
	}
	layout := stores.MetadataOpts{Flatten: stores.MetadataFlattenBelowTop, EscapeNewlines: true}
	documents, err := f.open(ctx, sops.TreeBranches{document}, layout)
	if err != nil {
		return nil, err
	}
	plain, err := writeINI(documents[0])
	if err != nil {
		return nil, errors.New("the decrypted file cannot be written as INI")
	}
	return plain, nil
}

func iniComment(text string) sops.TreeBranch {
	if text == "" {
		return nil
	}
	return sops.TreeBranch{{Key: sops.Comment{Value: strings.TrimLeft(text, text[:1]+" ")}}}
}

func writeINI(document sops.TreeBranch) ([]byte, error) {
	target := ini.Empty(iniOptions)
	target.DeleteSection(ini.DefaultSection)
	for _, item := range document {
		section, err := target.NewSection(fmt.Sprint(item.Key))
		if err != nil {
			return nil, err
		}
		// In the tree a comment follows what it describes.
		described := &section.Comment
		entries, _ := item.Value.(sops.TreeBranch)
		for _, entry := range entries {
			if comment, ok := entry.Key.(sops.Comment); ok {
				if !encryptedValue.MatchString(comment.Value) {
					*described = comment.Value
				}
				continue
			}
			key, err := section.NewKey(fmt.Sprint(entry.Key), stores.ValToString(entry.Value))
			if err != nil {
				return nil, err
			}
			described = &key.Comment
		}
	}
	var plain bytes.Buffer
	_, err := target.WriteTo(&plain)
	return plain.Bytes(), err
}
