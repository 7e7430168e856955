package claims

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/text"
	"fairlead.dev/internal/text/yamlfile"
)

// A broken build cannot say what it wants. Letting every broken Kustomization
// stop all pruning would be safe but useless, so its files are searched as text
// for what they might declare. The search errs towards "yes".

var (
	namePattern             = regexp.MustCompile(`\bname"?\s*:\s*["']?([^\s"',}]+)`)
	upwardPattern           = regexp.MustCompile(`\.\./[^\s"',\]]*`)
	unknownNamespacePattern = regexp.MustCompile(`\bnamespace"?\s*:\s*(\S*\$|ENC\[)`)
	affixPattern            = regexp.MustCompile(`namePrefix|nameSuffix|Generator`)
	childPattern            = regexp.MustCompile(`kustomize\.(fairlead\.dev|toolkit\.fluxcd\.io)/v`)
	manifestPattern         = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)
	pathPattern             = regexp.MustCompile(`\bpath"?\s*:\s*["']?([^\s"',}]+)`)
)

// mentions is the text of the files that a build could reach.
type mentions struct {
	files           []mentioningFile
	targetNamespace string
	// affixed is true if a name in a file may be only part of the object's.
	affixed bool
	// unreadable is true if a manifest is not text, and so could declare anything.
	unreadable bool
}

type mentioningFile struct {
	text  []byte
	names []string
}

func foldersOf(spec *kustomizev1.KustomizationSpec) []string {
	folders := []string{artifact.Clean(spec.Path)}
	for _, component := range spec.Components {
		folders = append(folders, artifact.Clean(path.Join(folders[0], component)))
	}
	return folders
}

func readMentions(tree *artifact.Tree, spec, elsewhere *kustomizev1.KustomizationSpec) *mentions {
	m := &mentions{targetNamespace: spec.TargetNamespace, affixed: spec.NamePrefix+spec.NameSuffix != ""}
	roots, seen := foldersOf(spec), map[string]bool{}
	// A path that is wrong could be meant for any folder.
	if !tree.Exists(roots[0]) {
		roots = []string{""}
		if elsewhere != nil {
			seen = filesIn(tree, foldersOf(elsewhere))
		}
	}
	m.read(tree, roots, seen)
	return m
}

// ofOffspring adds the folders of the Kustomizations that m's files might declare, and of theirs in turn.
// It returns nil if they declare none.
func (m *mentions) ofOffspring(tree *artifact.Tree) *mentions {
	all := &mentions{files: slices.Clone(m.files), affixed: m.affixed, unreadable: m.unreadable}
	seen, found := map[string]bool{}, m.unreadable
	for i := 0; i < len(all.files); i++ {
		if text := all.files[i].text; childPattern.Match(text) {
			found, all.affixed = true, all.affixed || affixPattern.Match(text)
			all.read(tree, pathsIn(text), seen)
		}
	}
	if !found {
		return nil
	}
	return all
}

// pathsIn returns the folders that the text of Kustomizations leads to. A variable could stand for any subfolder.
func pathsIn(text []byte) []string {
	var folders []string
	for _, match := range pathPattern.FindAllSubmatch(text, -1) {
		folder := string(match[1])
		if at := strings.IndexAny(folder, "$*&"); at >= 0 {
			folder, _ = path.Split(folder[:at])
		}
		folders = append(folders, artifact.Clean(folder))
	}
	if folders == nil {
		return []string{""}
	}
	return folders
}

// read adds the files under roots, and those that their kustomization files refer to.
func (m *mentions) read(tree *artifact.Tree, roots []string, seen map[string]bool) {
	var binary, listed []string
	for i := 0; i < len(roots); i++ {
		for _, name := range tree.Files(roots[i]) {
			content, err := tree.ReadFile(name)
			if seen[name] || err != nil {
				continue
			}
			seen[name] = true
			isKustomization := strings.HasPrefix(strings.ToLower(path.Base(name)), "kustomization")
			decoded, err := text.Decode(content)
			if err != nil && bytes.IndexByte(content, 0) < 0 {
				// The patterns are ASCII, so a stray byte hides nothing from them.
				decoded = content
			} else if err != nil {
				binary = append(binary, name)
				m.unreadable = m.unreadable || isKustomization || manifestPattern.MatchString(name)
				continue
			}
			m.add(decoded)
			if isKustomization {
				m.affixed = m.affixed || affixPattern.Match(decoded)
				listed = append(listed, resourcesIn(name, decoded)...)
				for _, reference := range upwardPattern.FindAll(decoded, -1) {
					roots = append(roots, artifact.Clean(path.Join(path.Dir(name), string(reference))))
				}
			}
		}
	}
	m.unreadable = m.unreadable || slices.ContainsFunc(binary, func(name string) bool { return slices.Contains(listed, name) })
}

// resourcesIn returns the paths that a kustomization file lists as resources, which may have any ending.
func resourcesIn(name string, kustomization []byte) []string {
	var listed struct{ Resources []string }
	if yamlfile.Check(kustomization) != nil || yaml.Unmarshal(kustomization, &listed) != nil {
		return nil
	}
	for i, resource := range listed.Resources {
		listed.Resources[i] = path.Join(path.Dir(name), resource)
	}
	return listed.Resources
}

func filesIn(tree *artifact.Tree, folders []string) map[string]bool {
	files := map[string]bool{}
	for _, folder := range folders {
		for _, name := range tree.Files(folder) {
			files[name] = true
		}
	}
	return files
}

func (m *mentions) add(text []byte) {
	file := mentioningFile{text: text}
	for _, match := range namePattern.FindAllSubmatch(text, -1) {
		file.names = append(file.names, string(match[1]))
	}
	m.files = append(m.files, file)
}

func (m *mentions) mayDeclare(id manifest.ID) bool {
	if id.Namespace != "" && !m.mayBeIn(id.Namespace) {
		return false
	}
	if m.unreadable {
		return true
	}
	generated := id.Group == "" && (id.Kind == "ConfigMap" || id.Kind == "Secret")
	renamed := id.Kind == "Namespace" && id.Name == m.targetNamespace
	return slices.ContainsFunc(m.files, func(file mentioningFile) bool {
		mayHaveKind := file.has(id.Kind) || generated && file.has("Generator") || file.has("kind: ENC[")
		if !mayHaveKind {
			return false
		}
		return renamed || slices.ContainsFunc(file.names, func(name string) bool {
			return name == id.Name || m.affixed && strings.Contains(id.Name, name) || isUnknown(name)
		})
	})
}

func (m *mentions) mayBeIn(namespace string) bool {
	if m.targetNamespace != "" {
		return m.targetNamespace == namespace
	}
	return m.unreadable || slices.ContainsFunc(m.files, func(file mentioningFile) bool {
		return file.has(namespace) || unknownNamespacePattern.Match(file.text)
	})
}

func (f mentioningFile) has(text string) bool { return bytes.Contains(f.text, []byte(text)) }

// isUnknown reports whether a name is a variable, a YAML anchor or alias, or encrypted.
func isUnknown(name string) bool {
	return strings.ContainsAny(name, "$*&") || strings.HasPrefix(name, "ENC[")
}
