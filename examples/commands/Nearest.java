// A resizer in Java that stays running and takes case after case.
//
//     resizecheck run 'java Nearest.java <<< {input}.raw {output}.raw {input_width} {input_height} {width} {height} {channels}' --like pillow.nearest
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

public class Nearest {
    static byte[] resize(byte[] source, int sourceWidth, int sourceHeight, int width, int height, int channels) {
        byte[] target = new byte[width * height * channels];
        for (int y = 0, at = 0; y < height; y++) {
            int row = (int) ((y + 0.5) * sourceHeight / height) * sourceWidth;
            for (int x = 0; x < width; x++, at += channels) {
                int pixel = row + (int) ((x + 0.5) * sourceWidth / width);
                System.arraycopy(source, pixel * channels, target, at, channels);
            }
        }
        return target;
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            String[] words = line.split("\t");
            try {
                int[] n = Arrays.stream(words).skip(3).mapToInt(Integer::parseInt).toArray();
                byte[] source = Files.readAllBytes(Path.of(words[1]));
                Files.write(Path.of(words[2]), resize(source, n[0], n[1], n[2], n[3], n[4]));
                System.out.println("done " + words[0]);
            } catch (IOException | RuntimeException error) {
                System.out.println("failed " + words[0] + " " + error);
            }
        }
    }
}
