package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// id names an object in a seed's namespace.
type id struct{ kind, name string }

func (i id) String() string { return i.kind + "/" + i.name }

// model is what a seed's repository says. No name goes to a second object.
type model struct {
	random *rand.Rand
	serial int

	guard      string
	brokenRoot bool
	apps       map[string]*app
	objects    map[string]*object
	releases   map[string]*release
	chart      int
	production []*productionApp
	passwords  []password
	// removed objects can return, and then need not have their old UID.
	removed map[string]*object
	// formerApps are the names that apps had, which a rename can go back to.
	formerApps map[string]bool
}

// app is a Kustomization that the root declares.
type app struct {
	// folder also names a ConfigMap that stays in it, so that it is never empty.
	folder string
	// listed apps have a kustomization.yaml.
	listed, waits, depends bool
	broken                 breakage
}

var objectKinds = []string{"ConfigMap", "Secret", "Service", "Deployment"}

type object struct {
	// owner is an app or a release.
	kind, owner string
	value       int
	returned    bool
}

// release is a HelmRelease whose chart makes a Deployment, and the objects that its values list.
type release struct{ broken breakage }

type breakage string

const (
	unparsable breakage = "unparsable"
	// rejected content builds, but the API server refuses one object.
	rejected  breakage = "rejected"
	misplaced breakage = "misplaced"
	// unhealthy content is applied, but its Deployment fails.
	unhealthy breakage = "unhealthy"
)

func newModel(seed int, random *rand.Rand, passwords []password) *model {
	m := &model{
		random: random, guard: pick(random, []string{"Enabled", "Disabled"}),
		apps: map[string]*app{}, objects: map[string]*object{}, releases: map[string]*release{}, removed: map[string]*object{},
		formerApps: map[string]bool{}, production: newProductionApps(seed, random), passwords: passwords,
	}
	for _, add := range []func() string{m.addApp, m.addApp, m.addApp, m.addRelease, m.addObject, m.addObject, m.addObject} {
		add()
	}
	return m
}

func (m *model) next() int { m.serial++; return m.serial }

func (m *model) newName(prefix string) string { return fmt.Sprint(prefix, "-", m.next()) }

func pickKey[V any](random *rand.Rand, from map[string]V) string {
	if len(from) == 0 {
		return ""
	}
	return pick(random, slices.Sorted(maps.Keys(from)))
}

// pickOwner returns an app or a release.
func (m *model) pickOwner() string {
	return pick(m.random, []string{pickKey(m.random, m.apps), pickKey(m.random, m.apps), pickKey(m.random, m.releases)})
}

// edit makes a random change and says which. A change that does not apply says nothing, and another is drawn.
func (m *model) edit() (done string) {
	for done == "" {
		done = pick(m.random, []func() string{
			m.addObject, m.addObject, m.changeObject, m.changeObject, m.changeObject, m.moveObject, m.moveObject, m.moveObject, m.moveObject,
			m.removeObject, m.removeObject, m.restoreObject, m.addApp, m.splitApp, m.renameApp, m.renameApp, m.foldApp, m.removeApp,
			m.addRelease, m.removeRelease, m.foldRelease, m.bumpChart,
			m.breakApp, m.breakApp, m.breakRelease, m.breakRoot, m.mend, m.mend, m.mend,
		})()
	}
	return done
}

func (m *model) addObject() string { return m.addObjectTo(m.pickOwner()) }

func (m *model) addObjectTo(owner string) string {
	name := m.newName("object")
	m.objects[name] = &object{kind: pick(m.random, objectKinds), owner: owner, value: m.next()}
	return "add " + name + " to " + owner
}

func (m *model) changeObject() string {
	name := pickKey(m.random, m.objects)
	if name == "" {
		return ""
	}
	m.objects[name].value = m.next()
	return "change " + name
}

func (m *model) moveObject() string {
	name, to := pickKey(m.random, m.objects), m.pickOwner()
	if name == "" || m.objects[name].owner == to {
		return ""
	}
	from := m.objects[name].owner
	m.objects[name].owner = to
	return "move " + name + " from " + from + " to " + to
}

func (m *model) removeObject() string {
	name := pickKey(m.random, m.objects)
	if name == "" {
		return ""
	}
	m.removed[name] = m.objects[name]
	delete(m.objects, name)
	return "remove " + name
}

func (m *model) restoreObject() string {
	name := pickKey(m.random, m.removed)
	if name == "" {
		return ""
	}
	o := m.removed[name]
	o.owner, o.returned, m.objects[name] = m.pickOwner(), true, o
	delete(m.removed, name)
	return "restore " + name + " in " + o.owner
}

func (m *model) newApp() string {
	name, either := m.newName("app"), []bool{false, true}
	m.apps[name] = &app{folder: m.newName("folder"), listed: pick(m.random, either), waits: pick(m.random, either), depends: pick(m.random, either)}
	return name
}

func (m *model) addApp() string {
	name := m.newApp()
	return "add " + name + ", " + m.addObjectTo(name)
}

func (m *model) splitApp() string {
	name := pickKey(m.random, m.objects)
	if name == "" {
		return ""
	}
	from := m.objects[name].owner
	m.objects[name].owner = m.newApp()
	return "move " + name + " from " + from + " to the new " + m.objects[name].owner
}

func (m *model) renameApp() string {
	from, to := pickKey(m.random, m.apps), m.newName("app")
	if former := pickKey(m.random, m.formerApps); former != "" && m.apps[former] == nil && m.random.IntN(2) == 0 {
		to = former
	}
	m.apps[to] = m.apps[from]
	m.dissolve(from, to)
	return "rename " + from + " to " + to
}

func (m *model) foldApp() string {
	from, to := pickKey(m.random, m.apps), m.pickOwner()
	if from == to || len(m.apps) < 2 {
		return ""
	}
	m.dissolve(from, to)
	return "fold " + from + " into " + to
}

func (m *model) removeApp() string {
	name := pickKey(m.random, m.apps)
	if len(m.apps) < 3 {
		return ""
	}
	m.dissolve(name, "")
	return "remove " + name
}

// dissolve removes an app or a release, and gives its objects to an heir if there is one.
func (m *model) dissolve(name, heir string) {
	if m.apps[name] != nil {
		m.formerApps[name] = true
	}
	delete(m.apps, name)
	delete(m.releases, name)
	for _, o := range m.objects {
		if o.owner == name {
			o.owner = heir
		}
	}
	maps.DeleteFunc(m.objects, func(_ string, o *object) bool { return o.owner == "" })
}

func (m *model) addRelease() string {
	name := m.newName("release")
	m.releases[name] = &release{}
	return "add " + name + ", " + m.addObjectTo(name) + ", " + m.addObjectTo(name)
}

func (m *model) removeRelease() string {
	name := pickKey(m.random, m.releases)
	if len(m.releases) < 2 {
		return ""
	}
	m.dissolve(name, "")
	return "remove " + name
}

func (m *model) foldRelease() string {
	from, to := pickKey(m.random, m.releases), m.pickOwner()
	if from == to || len(m.releases) < 2 {
		return ""
	}
	m.dissolve(from, to)
	return "fold " + from + " into " + to
}

func (m *model) bumpChart() string {
	m.chart++
	return "raise the chart's version"
}

func (m *model) breakApp() string {
	name := pickKey(m.random, m.apps)
	m.apps[name].broken = pick(m.random, []breakage{unparsable, rejected, misplaced})
	return fmt.Sprint("make ", name, " ", m.apps[name].broken)
}

func (m *model) breakRelease() string {
	name := pickKey(m.random, m.releases)
	m.releases[name].broken = pick(m.random, []breakage{unparsable, rejected})
	return fmt.Sprint("make ", name, " ", m.releases[name].broken)
}

func (m *model) breakRoot() string {
	m.brokenRoot = true
	return "make the root unparsable"
}

func (m *model) mend() string {
	m.brokenRoot = false
	for _, a := range m.apps {
		a.broken = ""
	}
	for _, r := range m.releases {
		r.broken = ""
	}
	return "mend all"
}

// editProduction gives each production app a new version in every second commit, and one version in three is broken.
func (m *model) editProduction() (done []string) {
	for _, p := range m.production {
		if m.random.IntN(2) == 0 {
			done = append(done, p.change(pick(m.random, []breakage{"", "", "", "", unhealthy, rejected})))
		}
	}
	return done
}

func (m *model) mendProduction() string {
	done := "mend production"
	for _, p := range m.production {
		if p.broken != "" {
			done += "; " + p.change("")
		}
	}
	return done
}

func (m *model) hasWindow(app id) bool {
	return slices.ContainsFunc(m.production, func(p *productionApp) bool { return p.id == app && p.window != nil })
}
