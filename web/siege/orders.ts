import { attempt, type Entity, type Point } from "../viewer/throng.ts";
import type { Game } from "./game.gen.ts";
import { getArmyStates, getOwnArmies, type Siege } from "./siege.ts";

export function enlist({ client }: Siege, alliance: number, battlefield: number): Promise<boolean> {
  return attempt(client.send("enlist", { alliance, battlefield }));
}

/** Shows and chooses a new lord's armies. It watches the state, since a reconnection can lose the reply to enlist. */
export function watchForEnlistment(siege: Siege): void {
  const isLord = () => siege.client.self?.components.Lord !== undefined;
  let wasLord = isLord();
  siege.client.on("frame", () => {
    if (isLord() && !wasLord) {
      showOwnFront(siege);
      selectAllArmies(siege);
    }
    wasLord = isLord();
  });
}

/**
 * Frames the player's whole front, since their armies may be anywhere on it. If the front is not known yet, moves
 * to the first army.
 */
export function showOwnFront({ client, stage, landmarks }: Siege): void {
  const front = landmarks.fronts.get(client.self?.components.Lord?.battlefield ?? 0);
  if (front) stage.flyTo(...stage.view.framing(front, 1.08 * front.width, 1.08 * front.height));
  else stage.flyTo(getArmyStates(client)[0]?.point, client.game.camera.sizes[1]);
}

/** Selects the army at index `number`. Selecting the only selected army again moves the view to it. */
export function selectArmy(siege: Siege, number: number): void {
  const { client, stage, selectedArmies } = siege;
  const army = getArmyStates(client)[number];
  if (!army) return;
  const isReselected = selectedArmies.size === 1 && selectedArmies.has(number);
  if (isReselected && army.troops > 0) stage.flyTo(army.point, 0.5 * client.game.camera.sizes[0]);
  siege.selectedArmies = new Set([number]);
}

export function clearSelection(siege: Siege): void {
  siege.selectedArmies = new Set();
  siege.inspected = undefined;
}

export function selectAllArmies(siege: Siege): void {
  siege.selectedArmies = new Set(getOwnArmies(siege.client).keys());
}

export function retreat({ client, selectedArmies, orderQueue }: Siege): void {
  orderQueue.enqueue(selectedArmies, (army) => client.post("retreat", { army }));
}

/** Selects the player's army under a click, or orders the selected armies to attack `entity` or march to the point. */
export function handleClick(siege: Siege, to: Point, entity?: Entity<Game>): void {
  const { client, stage, selectedArmies, orderQueue } = siege;
  const number = entity ? getOwnArmies(client).indexOf(entity) : -1;
  const alliance = entity?.components.Army?.alliance;
  const isEnemy = alliance !== undefined && alliance !== client.self?.components.Lord?.alliance;
  siege.inspected = number < 0 && (isEnemy || selectedArmies.size === 0) ? entity?.ref : undefined;
  if (number >= 0) selectArmy(siege, number);
  else if (isEnemy) orderQueue.enqueue(selectedArmies, (army) => client.post("attack", { army, target: entity?.ref }));
  else orderQueue.enqueue(selectedArmies, (army) => client.post("march", { army, to, approach: true }));
  if (siege.selectedArmies.size > 0) stage.reveal("#lord");
  else if (siege.inspected) stage.reveal("#card");
}
