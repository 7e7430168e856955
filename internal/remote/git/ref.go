package git

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// Ref picks a commit. Of the fields that are set, the first in the order
// Commit, Name, SemVer, Tag, Branch decides. The zero Ref is the default branch.
type Ref struct {
	Branch, Tag, SemVer, Name, Commit string
}

// Target is what a Ref stands for at one moment.
type Target struct {
	// Label is the part of the revision before the hash. It may be empty.
	Label string
	// Ref is the full name of the ref that led to the commit, if one did.
	Ref string
	// Commit is never a tag object's hash.
	Commit plumbing.Hash
	// Tag is the annotated tag that leads to the commit, or zero.
	Tag plumbing.Hash
}

// Revision is the form <label>@sha1:<hash>.
func (t Target) Revision() string {
	if t.Label == "" {
		return "sha1:" + t.Commit.String()
	}
	return t.Label + "@sha1:" + t.Commit.String()
}

// Branch is the name of the branch that led to the commit, or empty.
func (t Target) Branch() string {
	if name, found := strings.CutPrefix(t.Ref, branchPrefix); found {
		return name
	}
	return ""
}

// Resolve finds what ref stands for, without a further request.
func (l *Listing) Resolve(ref Ref) (Target, error) {
	target, err := l.resolve(ref)
	if err != nil {
		return Target{}, l.remote.secrets.Error(fmt.Errorf("%s: %w", l.remote, err))
	}
	return target, nil
}

// Branch is like Resolve, for a branch that need not exist.
func (l *Listing) Branch(name string) (target Target, found bool) {
	target, err := l.named("branch", branchPrefix, name)
	return target, err == nil
}

func (l *Listing) resolve(ref Ref) (Target, error) {
	switch {
	case ref.Commit != "":
		return l.pinned(ref)
	case ref.Name != "":
		name := strings.TrimSuffix(ref.Name, "^{}")
		if !strings.HasPrefix(name, "refs/") {
			return Target{}, fmt.Errorf("the ref name %q must start with refs/, as in %s%s", name, branchPrefix, name)
		}
		return l.named("ref", "", name)
	case ref.SemVer != "":
		return l.highestTag(ref.SemVer)
	case ref.Tag != "":
		return l.named("tag", tagPrefix, ref.Tag)
	case ref.Branch != "":
		return l.named("branch", branchPrefix, ref.Branch)
	}
	return l.defaultBranch()
}

func (l *Listing) named(kind, prefix, label string) (Target, error) {
	name := prefix + label
	hash, found := l.refs.References[name]
	if !found {
		return Target{}, fmt.Errorf("there is no %s %q", kind, label)
	}
	if commit, annotated := l.refs.Peeled[name]; annotated {
		return Target{Label: label, Ref: name, Commit: commit, Tag: hash}, nil
	}
	return Target{Label: label, Ref: name, Commit: hash}, nil
}

func (l *Listing) pinned(ref Ref) (Target, error) {
	if !plumbing.IsHash(ref.Commit) {
		return Target{}, fmt.Errorf("%q is not a full commit hash", ref.Commit)
	}
	target := Target{Label: ref.Branch, Commit: plumbing.NewHash(ref.Commit)}
	// A tag that agrees with the commit can vouch for it.
	if tag, err := l.named("tag", tagPrefix, ref.Tag); err == nil && tag.Commit == target.Commit {
		target.Ref, target.Tag = tag.Ref, tag.Tag
	}
	return target, nil
}

func (l *Listing) defaultBranch() (Target, error) {
	for _, symref := range l.refs.Capabilities.Get(capability.SymRef) {
		if branch, found := strings.CutPrefix(symref, "HEAD:"+branchPrefix); found {
			return l.named("default branch", branchPrefix, branch)
		}
	}
	// An old server does not say where HEAD points. And after `git init --bare`,
	// HEAD may name a master that was never pushed.
	branches := l.names(branchPrefix)
	for _, branch := range append([]string{"main", "master"}, branches...) {
		hash, found := l.refs.References[branchPrefix+branch]
		isHead := l.refs.Head != nil && hash == *l.refs.Head
		isOnlyTrunk := len(branches) == 1 && (branch == "main" || branch == "master")
		if found && (isHead || isOnlyTrunk) {
			return l.named("branch", branchPrefix, branch)
		}
	}
	return Target{}, errors.New("there is no default branch; name a branch, tag or commit")
}

func (l *Listing) highestTag(versionRange string) (Target, error) {
	constraint, err := semver.NewConstraint(versionRange)
	if err != nil {
		return Target{}, fmt.Errorf("%q is not a semver range: %w", versionRange, err)
	}
	var (
		bestTag string
		best    *semver.Version
	)
	for _, tag := range l.names(tagPrefix) {
		// A lenient parser would take the tag 2025-03-01 for version 2025.
		version, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
		if err == nil && constraint.Check(version) && (best == nil || compareVersions(version, best) >= 0) {
			bestTag, best = tag, version
		}
	}
	if best == nil {
		return Target{}, fmt.Errorf("no tag is a version in the range %q", versionRange)
	}
	return l.named("tag", tagPrefix, bestTag)
}

// compareVersions breaks a tie by the build metadata, so that +10 follows +9.
func compareVersions(a, b *semver.Version) int {
	build := func(v *semver.Version) *semver.Version {
		return semver.New(0, 0, 0, strings.TrimSuffix("0."+v.Metadata(), "."), "")
	}
	return cmp.Or(a.Compare(b), build(a).Compare(build(b)))
}

// names lists the refs below a prefix, without it, in order.
func (l *Listing) names(prefix string) []string {
	var names []string
	for name := range l.refs.References {
		if short, found := strings.CutPrefix(name, prefix); found {
			names = append(names, short)
		}
	}
	slices.Sort(names)
	return names
}
