// Package plaza is a whole game on Throng's public API: a square where a crowd
// walks, chats, forms teams, makes friends and trades at stalls.
package plaza

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/space"
)

//go:generate go tool attrgen --ts ../../web/plaza/game.gen.ts
//attr:tags bag goods

// Game returns the plaza, with fresh systems.
func Game() throng.Option {
	return throng.Game("plaza",
		throng.Use("avatars", &Avatars{Coins: 100}),
		throng.Use("vitals", &Vitals{Every: defaultVitalsInterval}),
		throng.Use("walking", &Walking{Speed: walkSpeed}),
		throng.Use("chat", new(Chat)),
		throng.Use("teams", &Teams{Size: maxTeamSize}),
		throng.Use("friends", &Friends{Most: 100}),
		throng.Use("payments", new(Payments)),
		throng.Use("stalls", new(Stalls)),
		throng.Page(page, "page"),
		throng.Bots(Strollers, Steerers),
		throng.Ledger(Economy),
	)
}

// None is the payload of a command that needs none.
type None struct{}

// A Target is the payload of a command about another player.
type Target struct {
	Ref ecs.Ref `json:"ref"`
}

var errUnavailable = errors.New("you cannot do that just now")

func randomPoint(random *rand.Rand, bounds space.Rect) space.Point {
	return space.Point{X: random.Int32N(bounds.Max.X + 1), Y: random.Int32N(bounds.Max.Y + 1)}
}

// validateText checks that text, which other players will see, is one line of 1 to
// maxLength characters. subject names it in the error.
func validateText(subject, text string, maxLength int) error {
	if strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > maxLength || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s must be one line of 1 to %d characters", subject, maxLength)
	}
	return nil
}

// setList replaces a list in an index that a system keeps outside the world, and restores
// it if the running callback panics. list must not share memory with the old one.
func setList[T any](w *ecs.World, index map[ecs.Ref][]T, key ecs.Ref, list []T) {
	store := func(list []T) {
		if len(list) == 0 {
			delete(index, key)
		} else {
			index[key] = list
		}
	}
	old := index[key]
	store(list)
	w.OnRollback(func() { store(old) })
}
