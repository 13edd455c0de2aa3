package wire

import (
	"fmt"

	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/ecs/space"
	"github.com/throng-go/throng/internal/pack"
)

const welcomeName = "welcome"

// Welcome is the server's first message: ["welcome", you, game].
type Welcome struct {
	You  You
	Game Game
}

// You is the part of a Welcome that differs between clients.
type You struct {
	Ref   ecs.Ref `json:"ref"`   // the player's avatar
	Token string  `json:"token"` // logs the same player in again
	Tick  int64   `json:"tick"`
}

// Game is the part of a Welcome that all clients share: the settings, commands and schema
// that they need to decode any game.
type Game struct {
	Version  int               `json:"version"`
	TickRate int               `json:"tick_rate"`
	Width    int32             `json:"width"`
	Height   int32             `json:"height"`
	View     ViewRules         `json:"view"`
	Camera   CameraRules       `json:"camera"`
	Events   EventRules        `json:"events"`
	Commands []ecs.CommandInfo `json:"commands"`
	Schema   attr.Schema       `json:"schema"`
}

// Bounds returns the rectangle that the map covers.
func (g *Game) Bounds() space.Rect {
	return space.Rect{Max: space.Point{X: g.Width - 1, Y: g.Height - 1}}
}

// A WelcomeEncoder encodes Welcome messages. It encodes their shared Game only once.
type WelcomeEncoder struct{ game []byte }

// NewWelcomeEncoder returns the encoder and the Game for w, whose systems must be set up.
func NewWelcomeEncoder(w *ecs.World) (*WelcomeEncoder, *Game) {
	game := &Game{
		Version:  Version,
		TickRate: w.TickRate(),
		Width:    w.Bounds().Max.X + 1,
		Height:   w.Bounds().Max.Y + 1,
		View:     *w.Resource[ViewRules](),
		Camera:   *w.Resource[CameraRules](),
		Events:   *w.Resource[EventRules](),
		Commands: w.Engine().Commands(),
		Schema:   attr.Describe(attr.Components(), ClientFilter),
	}
	var encoded pack.Writer
	_ = encoded.Value(game) // plain data always encodes
	return &WelcomeEncoder{encoded.Buf}, game
}

// Encode returns the Welcome message for one client.
func (g *WelcomeEncoder) Encode(you You) []byte {
	var w pack.Writer
	w.Array(3)
	w.String(welcomeName)
	_ = w.Value(you) // plain data always encodes
	w.Raw(g.game)
	return w.Buf
}

// DecodeWelcome reads the server's first message.
func DecodeWelcome(message []byte) (*Welcome, error) {
	const maxDepth = 256
	var (
		r       pack.Reader
		welcome Welcome
	)
	r.Reset(message)
	if r.Array() != 3 || string(r.String()) != welcomeName {
		r.Failf(`want ["welcome", you, game]`)
	}
	for _, part := range []any{&welcome.You, &welcome.Game} {
		if err := pack.Unmarshal(r.Skip(maxDepth), maxDepth, part); err != nil {
			r.Failf("%w", err)
		}
	}
	if welcome.Game.Version != Version {
		r.Failf("the server speaks protocol %d and this client %d", welcome.Game.Version, Version)
	}
	if welcome.Game.TickRate < 1 {
		r.Failf("the tick rate is %d", welcome.Game.TickRate)
	}
	if err := r.Finish(); err != nil {
		return nil, fmt.Errorf("bad welcome from the server: %w", err)
	}
	return &welcome, nil
}
