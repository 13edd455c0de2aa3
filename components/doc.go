// Package components holds the data that the built-in systems share with games.
//
//   - Position and move an entity: [Position].
//   - Query and observe views: [ViewSet], [OnEnter], [OnLeave], [Sees].
//   - Use a top-down camera: [Camera], [Position.On], [Combat], [RankBy].
//   - Hide and detect entities: [Stealth], [Detector], [HideBy], [IsHidden].
//   - Keep an entity in view in a crowd: [Relations], [Team], [Vendor].
//   - Identify players and what they own: [Player], [Owner].
//   - Control persistence: [Saves], [Unsaved].
//
// Component numbers 1 to 15 are reserved for Throng.
package components

//go:generate go tool attrgen
