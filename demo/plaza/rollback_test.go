package plaza_test

import (
	"errors"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/throngtest"
)

// faultyMod has hooks that panic while isFaulty is set.
type faultyMod struct{ isFaulty bool }

func (m *faultyMod) Setup(w *ecs.World) {
	failIfFaulty := func() {
		if m.isFaulty {
			panic("injected")
		}
	}
	w.OnRemove(func(ecs.Ref, *plaza.Recruiting) { failIfFaulty() })
	w.OnAdd(func(ecs.Ref, *components.Player) { failIfFaulty() })
}

func TestRollback_TeamRosterIsRestored(t *testing.T) {
	mod := new(faultyMod)
	s := throngtest.NewServer(t, plaza.Game(), throng.Use("mod", mod), throng.Set("systems.teams.size=2"))
	ada, bob, cy := s.Join("Ada"), s.Join("Bob"), s.Join("Cy")
	expect.NoError(t, ada.Do(plaza.FormTeam, plaza.None{}))
	mod.isFaulty = true
	expect.True(t, bob.Do(plaza.JoinTeam, target(ada)) != nil, "join_team succeeded despite the panic")
	mod.isFaulty = false
	expect.NoError(t, errors.Join(cy.Do(plaza.JoinTeam, target(ada)), cy.Do(plaza.LeaveTeam, plaza.None{})))
	expect.NoError(t, bob.Do(plaza.JoinTeam, target(ada)))
}

func TestRollback_FriendUpdatesSurviveAFailedLogin(t *testing.T) {
	mod := new(faultyMod)
	s := throngtest.NewServer(t, plaza.Game(), throng.Use("mod", mod), throngtest.Data(t))
	ada, bob := s.Join("Ada"), s.Join("Bob")
	expect.NoError(t, ada.Do(plaza.Befriend, target(bob)))
	logOut(s, ada)
	expect.NoError(t, bob.Do(plaza.AcceptFriend, target(ada)))
	mod.isFaulty = true
	failed := s.Login(client.Options{Token: ada.Welcome.You.Token})
	expect.True(t, failed.Closed != nil, "the login succeeded despite the panic")
	mod.isFaulty = false
	expect.Equal(t, listContacts(s.Rejoin(ada)), []string{"friend Bob"})
}
