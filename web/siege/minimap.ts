import { el } from "../viewer/throng.ts";
import { getArmyStates, type Siege } from "./siege.ts";

const canvasSize = 460;

/**
 * Returns a minimap with the landmarks, the player's armies and the camera's trapezoid. A click moves the view
 * there.
 */
export function createMinimapPanel({ client, stage, landmarks }: Siege): HTMLElement {
  const { width, height } = client.game;
  const { main } = landmarks;
  const canvas = el("canvas", { id: "chart", width: canvasSize, height: canvasSize });
  const g = canvas.getContext("2d") as CanvasRenderingContext2D;
  // It shows the middle of the realm, where the fighting is, until the camera leaves that.
  const getWorldSpan = () => {
    const mapSize = Math.max(width, height);
    return Math.max(Math.abs(stage.view.x - main.x), Math.abs(stage.view.y - main.y)) < mapSize / 9
      ? mapSize / 4
      : mapSize;
  };
  canvas.onclick = ({ offsetX, offsetY }) => {
    const offset = (pixel: number) => (pixel / canvas.clientWidth - 0.5) * getWorldSpan();
    const point = { x: main.x + offset(offsetX), y: main.y + offset(offsetY) };
    stage.flyTo(landmarks.findFrontAt(point) ?? point);
  };
  stage.on("refresh", () => {
    const scale = canvasSize / getWorldSpan();
    g.reset();
    g.setTransform(scale, 0, 0, scale, canvasSize / 2 - main.x * scale, canvasSize / 2 - main.y * scale);
    g.fillStyle = "#344b31";
    g.fillRect(0, 0, width, height);
    g.fillStyle = "#6b6a45";
    for (const front of landmarks.fronts.values()) {
      g.fillRect(front.x - front.width / 2, front.y - front.height / 2, front.width, front.height);
    }
    g.fillStyle = "#ddd3bc";
    for (const { x, y } of landmarks.towns.values()) g.fillRect(x, y, 3 / scale, 3 / scale);
    g.fillStyle = "#7dffa8";
    for (const { troops, point } of getArmyStates(client)) {
      if (troops > 0) g.fillRect(point.x - 3 / scale, point.y - 3 / scale, 6 / scale, 6 / scale);
    }
    for (const { x, y } of stage.view.corners()) g.lineTo(x, y);
    g.closePath();
    Object.assign(g, { strokeStyle: "#fff", lineWidth: 3 / scale }).stroke();
  });
  const hint = el(
    "p",
    { className: "faint" },
    "Drag to pan; scroll or pinch to zoom. Click a battlefield to fly there.",
  );
  return el("section", { className: "panel low", ariaLabel: "Map" }, canvas, hint);
}
