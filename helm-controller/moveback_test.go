package main

import "testing"

func TestAnObjectThatMovesBackKeepsNoLabelOfTheRelease(t *testing.T) {
	m := startMoving(parallelProject(t, appFiles("from", "to")), kindPairs[0], "")
	// With the giver suspended, it is the receiver that takes the object each time.
	m.setSuspended(m.from, true)
	m.commitMove(files{})
	m.awaitOwner(m.to)

	m.setSuspended(m.to, true)
	check(t, m.repo.Remove(folderOf("to")+"/moved.yaml"))
	m.commit(files{folderOf("from") + "/moved.yaml": movedConfig("both: b")})
	m.setSuspended(m.from, false)
	m.awaitOwner(m.from)
}
