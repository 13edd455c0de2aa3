package plaza_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/components"
	"github.com/throng-go/throng/demo/plaza"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/throngtest"
)

// listContacts returns what a client knows of its friends and requests, such as "sent Bob".
func listContacts(c *throngtest.Client) (lines []string) {
	names, _ := c.Self().Get("FriendList", "names").(map[any]any)
	for state, path := range map[string][]any{"friend": {"Relations", "with"}, "sent": {"FriendList", "sent"}, "received": {"FriendList", "received"}} {
		refs, _ := c.Self().Get(path...).(map[any]any)
		for ref := range refs {
			lines = append(lines, fmt.Sprint(state, " ", names[ref]))
		}
	}
	slices.Sort(lines)
	return lines
}

func target(c *throngtest.Client) plaza.Target { return plaza.Target{Ref: c.Ref()} }

func TestFriends_RequestSurvivesRestartAndLogouts(t *testing.T) {
	data := throngtest.Data(t)
	s := throngtest.NewServer(t, plaza.Game(), data)
	restart := func() {
		s.Stop()
		s = throngtest.NewServer(t, plaza.Game(), data)
	}
	ada, bob := s.Join("Ada"), s.Join("Bob")
	expect.NoError(t, ada.Do(plaza.Befriend, target(bob)))
	expect.Equal(t, listContacts(ada), []string{"sent Bob"})

	restart()
	bob = s.Rejoin(bob)
	expect.Equal(t, listContacts(bob), []string{"received Ada"})
	expect.NoError(t, bob.Do(plaza.Befriend, target(ada)))
	expect.Equal(t, listContacts(bob), []string{"friend Ada"})

	restart()
	ada = s.Rejoin(ada)
	expect.Equal(t, listContacts(ada), []string{"friend Bob"})
	expect.Equal(t, s.World.Len(), 1)
	expect.NoError(t, ada.Do(plaza.Unfriend, target(bob)))

	restart()
	expect.Equal(t, listContacts(s.Rejoin(bob)), nil)
}

func TestFriends_DeclinedRequestCanBeRepeated(t *testing.T) {
	s := throngtest.NewServer(t, plaza.Game())
	ada, bob := s.Join("Ada"), s.Join("Bob")
	expect.NoError(t, errors.Join(ada.Do(plaza.Befriend, target(bob)), bob.Do(plaza.Unfriend, target(ada))))
	expect.Equal(t, listContacts(ada), nil)
	expect.NoError(t, ada.Do(plaza.Befriend, target(bob)))
	expect.Equal(t, listContacts(bob), []string{"received Ada"})
	s.World.Destroy(ada.Ref())
	s.Step()
	expect.Equal(t, listContacts(bob), nil)
}

func TestFriends_WithdrawnRequestCannotBeAccepted(t *testing.T) {
	s := throngtest.NewServer(t, plaza.Game(), throngtest.Data(t))
	ada, bob := s.Join("Ada"), s.Join("Bob")
	expect.NoError(t, ada.Do(plaza.Befriend, target(bob)))
	logOut(s, bob)
	expect.NoError(t, ada.Do(plaza.Unfriend, target(bob)))
	bob = s.Rejoin(bob)
	expect.Error(t, bob.Do(plaza.AcceptFriend, target(ada)), "no friend request")
	expect.Equal(t, listContacts(ada), nil)
	expect.Equal(t, listContacts(bob), nil)
}

func TestFriends_SentRequestsCountTowardTheLimit(t *testing.T) {
	s := throngtest.NewServer(t, plaza.Game(), throng.Set("systems.friends.most=1"))
	ada, bob, cy := s.Join("Ada"), s.Join("Bob"), s.Join("Cy")
	expect.NoError(t, ada.Do(plaza.Befriend, target(bob)))
	expect.Error(t, ada.Do(plaza.Befriend, target(cy)), "you have 1 friends and open requests")
	expect.NoError(t, bob.Do(plaza.AcceptFriend, target(ada)))
	expect.Error(t, cy.Do(plaza.Befriend, target(bob)), "that player has 1 friends")
}

func TestFriends_UpdatesForDeletedPlayersArePruned(t *testing.T) {
	s := throngtest.NewServer(t, plaza.Game(), throng.Set("world.tick_rate=1"))
	ada, bob := s.Join("Ada"), s.Join("Bob")
	befriend(t, ada, bob)
	logOut(s, bob) // with no store, that deletes him
	expect.NoError(t, ada.Do(plaza.Unfriend, target(bob)))
	expect.NoError(t, ada.Do(plaza.Unfriend, plaza.Target{Ref: 12345}))
	expect.Equal(t, s.World.Len(), 2)
	s.Run(11 * time.Minute)
	expect.Equal(t, s.World.Len(), 1)
}

func TestFriends_WorldWithoutFriendListsIsReconciled(t *testing.T) {
	s := throngtest.NewServer(t, plaza.Game(), throngtest.Data(t))
	ada, bob, cy := s.Join("Ada"), s.Join("Bob"), s.Join("Cy")
	for _, pair := range [][2]*throngtest.Client{{ada, bob}, {bob, ada}, {ada, cy}} {
		s.Get[components.Relations](pair[0].Ref()).Add(pair[1].Ref(), components.Friend)
		s.World.Remove[plaza.FriendList](pair[0].Ref())
	}
	logOut(s, ada, bob, cy)
	ada, bob, cy = s.Rejoin(ada), s.Rejoin(bob), s.Rejoin(cy)
	expect.Equal(t, listContacts(ada), []string{"friend Bob"})
	expect.Equal(t, listContacts(bob), []string{"friend Ada"})
	expect.Equal(t, listContacts(cy), nil)
}
