package install

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fairlead.dev/internal/testing/testenv"
)

var (
	shellSeparator = regexp.MustCompile(`\n|&&|;| \| |\$\(|<\(|\)`)
	shellComment   = regexp.MustCompile(` #.*`)
	flagName       = regexp.MustCompile(`(?:^|[\s\[=])(--?[a-zA-Z][\w-]*)`)
	word           = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// commandLines returns the code spans, and each command of the shell blocks.
func (p page) commandLines() (lines []snippet) {
	for _, code := range slices.Concat(p.spans, p.blocks) {
		if !slices.Contains([]string{"", "sh", "console"}, code.language) {
			continue
		}
		text := shellComment.ReplaceAllString(strings.ReplaceAll(code.text, "\\\n", ""), "")
		for _, line := range shellSeparator.Split(text, -1) {
			if line = strings.TrimPrefix(strings.TrimSpace(line), "$ "); line != "" {
				lines = append(lines, snippet{place: code.place, text: strings.TrimPrefix(line, "bin/")})
			}
		}
	}
	return lines
}

func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// usage is what the help of one command lists.
type usage struct{ subcommands, flags []string }

var (
	listedCommands = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	firstWord      = regexp.MustCompile(`(?m)^  (\S+)`)
)

// readUsages builds the fairlead command, and returns the usage of "fairlead", "fairlead get" and so on.
func readUsages(t *testing.T) map[string]usage {
	program, err := testenv.Program("cli")
	check(t, err)
	usages := map[string]usage{}
	for queue := []string{"fairlead"}; len(queue) > 0; queue = queue[1:] {
		help, err := exec.Command(program, append([]string{"help"}, strings.Fields(queue[0])[1:]...)...).Output()
		check(t, err)
		_, flags, _ := strings.Cut(string(help), "Flags:\n")
		found := usage{subcommands: captures(firstWord, listedCommands.FindString(string(help))), flags: captures(flagName, flags)}
		usages[queue[0]] = found
		for _, name := range found.subcommands {
			queue = append(queue, queue[0]+" "+name)
		}
	}
	return usages
}

// controllerFlags is a superset: every string in the code of the controllers and the fault suite that could name
// a flag. Asking each for its help would link six more programs.
func controllerFlags(t *testing.T) (flags []string) {
	literal := regexp.MustCompile(`"([a-z][a-z-]*)"`)
	for _, name := range filesEndingIn(t, ".go") {
		if module, _, _ := strings.Cut(name, "/"); (module != "cli" && module != "hack" || strings.HasPrefix(name, "hack/soak/")) && !strings.HasSuffix(name, "_test.go") {
			for _, text := range captures(literal, readFile(t, name)) {
				flags = append(flags, "--"+text)
			}
		}
	}
	return flags
}

// foreignFlags are other programs' flags that the manual names without their program.
var foreignFlags = []string{"--input-type", "--no-remote-bases", "--output-type", "--push-option", "--requeue-dependency", "--set"}

func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	usages := readUsages(t)
	anyFlag := slices.Concat(foreignFlags, controllerFlags(t))
	for usage := range maps.Values(usages) {
		anyFlag = append(anyFlag, usage.flags...)
	}
	targets := captures(regexp.MustCompile(`(?m)^([a-z][a-z0-9-]*):`), readFile(t, "Makefile"))
	named := map[string]bool{}
	for _, p := range readManual(t) {
		for _, line := range p.commandLines() {
			words := strings.Fields(line.text)
			// The changelog has to name what is gone.
			if len(words) == 0 || p.name == "CHANGELOG.md" {
				continue
			}
			if p.name == "docs/cli.md" && slices.Contains(usages["fairlead"].subcommands, words[0]) {
				words = append([]string{"fairlead"}, words...)
			}
			switch {
			case words[0] == "fairlead":
				command := checkCommand(t, line, words, usages)
				named[command] = true
			case strings.HasPrefix(words[0], "--"):
				wantAmong(t, line, captures(flagName, line.text), anyFlag)
			case words[0] == "make":
				wantAmong(t, line, slices.DeleteFunc(words[1:], func(w string) bool { return !word.MatchString(w) }), targets)
			}
		}
	}
	for _, name := range usages["fairlead"].subcommands {
		if command := "fairlead " + name; !named[command] && name != "help" && len(usages[command].subcommands) == 0 {
			t.Errorf("the manual does not name %s", command)
		}
	}
}

// checkCommand returns the command that words run.
func checkCommand(t *testing.T, line snippet, words []string, usages map[string]usage) string {
	command := words[0]
	for _, next := range words[1:] {
		if len(usages[command].subcommands) == 0 || !word.MatchString(next) {
			break
		}
		wantAmong(t, line, []string{next}, usages[command].subcommands)
		command += " " + next
	}
	wantAmong(t, line, captures(flagName, line.text), usages[command].flags)
	return command
}

func wantAmong(t *testing.T, line snippet, names, known []string) {
	t.Helper()
	for _, name := range names {
		if !slices.Contains(known, name) {
			t.Errorf("%s: there is no %s, as in `%s`", line.place, name, line.text)
		}
	}
}

func TestTheManualNamesOnlyPathsThatExist(t *testing.T) {
	ownPath := regexp.MustCompile(`(?:^|[ =])(?:\./)?((?:manifests|examples|hack|internal|cli|docs)/[\w./-]*)(?: |$)`)
	for _, p := range readManual(t) {
		for _, line := range p.commandLines() {
			for _, name := range captures(ownPath, line.text) {
				if _, err := os.Stat(filepath.Join(repositoryRoot, strings.TrimSuffix(name, "..."))); err != nil {
					t.Errorf("%s: %s does not exist", line.place, name)
				}
			}
		}
	}
}
