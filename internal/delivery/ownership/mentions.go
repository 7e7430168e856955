package ownership

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
)

var (
	namePattern             = regexp.MustCompile(`\bname"?\s*:\s*["']?([^\s"',}]+)`)
	pathPattern             = regexp.MustCompile(`\bpath"?\s*:\s*["']?([^\s"',}]+)`)
	targetPattern           = regexp.MustCompile(`targetNamespace"?\s*:\s*["']?([a-z0-9-]+)([\s"',}]|$)`)
	upwardPattern           = regexp.MustCompile(`\.\./[^\s"',\]]*`)
	unknownNamespacePattern = regexp.MustCompile(`\bnamespace"?\s*:\s*(\S*\$|ENC\[)`)
	affixPattern            = regexp.MustCompile(`namePrefix|nameSuffix|Generator|(Prefix|Suffix)Transformer`)
	renamePattern           = regexp.MustCompile(`/metadata/name\b|allowNameChange|fieldPaths"?:[\s\["'-]*metadata\.name\b`)
	childPattern            = regexp.MustCompile(`kustomize\.(fairlead\.dev|toolkit\.fluxcd\.io)/v`)
	releasePattern          = regexp.MustCompile(`helm\.(fairlead\.dev|toolkit\.fluxcd\.io)/v`)
	manifestPattern         = regexp.MustCompile(`(?i)\.(ya?ml|json)$|(^|/)kustomization$`)
)

// Mentions is the text that a build could reach. It answers for a Kustomization that has not been built, since
// letting each of those stop all pruning would be safe but useless. The search errs towards "yes".
type Mentions struct {
	// all has its own files, and those of the Kustomizations that they might declare. It is empty if they declare none.
	own, all files
	// children are the Kustomizations in all.
	children []child
	// opaque is true if a manifest is not text in any encoding, and so could declare anything.
	opaque bool
}

// child is the manifest of a Kustomization. The names of its source and target namespace are empty if they cannot be told.
type child struct {
	file
	source, namespace string
}

// uses reports whether the child builds from a source, so that its files are among those that were read.
func (c child) uses(source core.DeclarationInput) bool {
	return c.source == source.Name && c.has(source.Kind) && (c.has(source.Namespace) || !c.has("namespace"))
}

// childrenIn does not parse, since the text may be broken.
func childrenIn(text []byte) (children []child) {
	for document := range bytes.SplitSeq(text, []byte("\n---")) {
		if !childPattern.Match(document) {
			continue
		}
		refs := bytes.Split(document, []byte("sourceRef"))[1:]
		for _, ref := range refs {
			c := child{file: file{text: document}}
			if match := namePattern.FindSubmatch(ref); match != nil {
				c.source = string(match[1])
			}
			if match := targetPattern.FindSubmatch(document); match != nil && len(refs) == 1 {
				c.namespace = string(match[1])
			}
			children = append(children, c)
		}
	}
	return children
}

type files []file

type file struct {
	text  []byte
	names []string
	// affixes and renames say that it may change the names in other files, in part or whole.
	affixes, renames bool
}

// ReadMentions reads what a build of paths could reach. If there is no such path, it reads all but the folders in except.
func ReadMentions(tree *artifact.Tree, paths, except []string) *Mentions {
	m, seen := &Mentions{}, map[string]bool{}
	if len(paths) == 0 || !tree.Exists(artifact.Clean(paths[0])) {
		for _, folder := range except {
			for _, name := range tree.Files(artifact.Clean(folder)) {
				seen[name] = true
			}
		}
		m.own = m.read(tree, []string{""}, seen)
		return m
	}
	m.own = m.read(tree, paths, seen)
	all, hasChildren := slices.Clone(m.own), false
	for i := 0; i < len(all); i++ {
		if childPattern.Match(all[i].text) {
			m.children = append(m.children, childrenIn(all[i].text)...)
			all, hasChildren = append(all, m.read(tree, pathsIn(all[i].text), seen)...), true
		}
	}
	if hasChildren {
		m.all = all
	}
	return m
}

// pathsIn returns the folders that the text of Kustomizations leads to. A variable could stand for any subfolder.
func pathsIn(text []byte) (folders []string) {
	for _, match := range pathPattern.FindAllSubmatch(text, -1) {
		folder := string(match[1])
		if at := strings.IndexAny(folder, "$*&"); at >= 0 {
			folder, _ = path.Split(folder[:at])
		}
		folders = append(folders, folder)
	}
	if folders == nil {
		return []string{""}
	}
	return folders
}

// read returns the files under roots, and those that their kustomization files refer to.
func (m *Mentions) read(tree *artifact.Tree, roots []string, seen map[string]bool) (found files) {
	roots = slices.Clone(roots)
	for i := 0; i < len(roots); i++ {
		for _, name := range tree.Files(artifact.Clean(roots[i])) {
			content, err := tree.ReadFile(name)
			if seen[name] || err != nil {
				continue
			}
			seen[name] = true
			// Without their zero bytes, UTF-16 and UTF-32 show the ASCII that the patterns look for.
			f := file{text: bytes.ReplaceAll(content, []byte{0}, nil)}
			if len(f.text) > len(content)*3/4 && len(f.text) < len(content) && !f.has("kind") {
				m.opaque = m.opaque || manifestPattern.MatchString(name)
				continue
			}
			for _, match := range namePattern.FindAllSubmatch(f.text, -1) {
				f.names = append(f.names, string(match[1]))
			}
			isKustomization := strings.HasPrefix(strings.ToLower(path.Base(name)), "kustomization")
			f.affixes = (isKustomization || childPattern.Match(f.text) || f.has("builtin")) && affixPattern.Match(f.text)
			f.renames = renamePattern.Match(f.text)
			if found = append(found, f); isKustomization {
				for _, reference := range upwardPattern.FindAll(f.text, -1) {
					roots = append(roots, path.Join(path.Dir(name), string(reference)))
				}
			}
		}
	}
	return found
}

// Any reports whether the text of a file matches.
func (m *Mentions) Any(matches func(text []byte) bool) bool {
	return slices.ContainsFunc(slices.Concat(m.own, m.all), func(f file) bool { return matches(f.text) })
}

func (m *Mentions) size() (bytes int64) {
	m.Any(func(text []byte) bool { bytes += int64(len(text)); return false })
	return bytes
}

func (m *Mentions) mayDeclare(id manifest.ID, unknown core.UnknownObjects) bool {
	return m.own.mayDeclare(id, unknown.Namespace, unknown.Affixed) || m.all.mayDeclare(id, "", unknown.Affixed)
}

// mayRender reports whether the files, or those of children, have a HelmRelease whose chart could hold an object.
func (m *Mentions) mayRender(id manifest.ID, namespace string, nearby bool) bool {
	all := slices.Concat(m.own, m.all)
	return slices.ContainsFunc(all, func(f file) bool { return releasePattern.Match(f.text) }) &&
		(id.Namespace == "" && nearby || id.Namespace != "" && (id.Namespace == namespace || all.mayBeIn(id.Namespace)))
}

// mayDeclare takes the targetNamespace, if there is one.
func (fs files) mayDeclare(id manifest.ID, namespace string, affixed bool) bool {
	if id.Namespace != "" && id.Namespace != namespace && (namespace != "" || !fs.mayBeIn(id.Namespace)) {
		return false
	}
	generated := id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret")
	affixed = affixed || slices.ContainsFunc(fs, func(f file) bool { return f.affixes })
	anyName := id.Kind == "Namespace" && id.Name == namespace || slices.ContainsFunc(fs, func(f file) bool { return f.renames })
	return slices.ContainsFunc(fs, func(f file) bool {
		mayHaveKind := f.has(id.Kind) || generated && f.has("Generator") || f.has("kind: ENC[")
		return mayHaveKind && (anyName || slices.ContainsFunc(f.names, func(name string) bool {
			// A variable, a YAML anchor or alias, and an encrypted name could be any name.
			return name == id.Name || affixed && strings.Contains(id.Name, name) ||
				strings.ContainsAny(name, "$*&") || strings.HasPrefix(name, "ENC[")
		}))
	})
}

func (fs files) mayBeIn(namespace string) bool {
	return slices.ContainsFunc(fs, func(f file) bool { return f.has(namespace) || unknownNamespacePattern.Match(f.text) })
}

func (f file) has(text string) bool { return bytes.Contains(f.text, []byte(text)) }
